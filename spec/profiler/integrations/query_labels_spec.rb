# frozen_string_literal: true

RSpec.describe "profiler/active_record", :tools do
  include UserProgram

  def announcing = <<~RUBY
    #{BundledGems.activate("activesupport")}
    require "logger"
    require "profiler/active_record"
    Connection = Struct.new(:adapter_name)
    def query(sql, adapter = "PostgreSQL", **more, &block)
      ActiveSupport::Notifications.instrument("sql.active_record", sql:, connection: Connection.new(adapter), **more, &block)
    end
  RUBY

  def counts(profile)
    profile.queries.group_by { _1.labels["statement"] }.transform_values { |own| own.sum { _1.values[:queries] } }
  end

  it "stores no value or comment, in any dialect" do
    cases = {
      [%(SELECT "t1"."a2" FROM t1 WHERE a = 'it''s secret' AND b = -7.5e+77 AND c = $1 AND d = TRUE)] =>
        %(SELECT "t1"."a2" FROM t1 WHERE a = ? AND b = -? AND c = ? AND d = ?),
      ["SELECT a /* it's secret */ FROM\n  b -- secret\n WHERE c IN (77, 77,77)"] => "SELECT a FROM b WHERE c IN (?)",
      ["SELECT $x$ it's $$ secret $x$, $$secret$$, x'77', 0x77, E'secret', '--', '/*', 'secret'"] =>
        "SELECT #{(["?"] * 8).join(", ")}",
      ["INSERT INTO a VALUES (77, 'secret', NULL), (77, '\xFF', DEFAULT)"] => "INSERT INTO a VALUES (?)",
      ["UPDATE a SET b = 'c:\\', d = 'secret'"] => "UPDATE a SET b = ?, d = ?",
      ["UPDATE `é` SET b = 'it\\'s secret', d = 'secret'", "Mysql2"] => "UPDATE `é` SET b = ?, d = ?",
      [%(SELECT `a'` FROM b WHERE c = "secret" # secret), "Trilogy"] => "SELECT ? FROM b WHERE c = ?",
      ["DELETE FROM a WHERE b = 'secret"] => "DELETE FROM a WHERE b = ?",
      [["DELETE FROM a WHERE b IN (", "'secret', ", 9000]] => "DELETE FROM a WHERE b IN (?)"
    }
    profile = profile_of(announcing, <<~RUBY)
      #{cases.keys.inspect.b.dump}.then { eval(_1.force_encoding("UTF-8")) }.each do |sql, *adapter|
        query(sql.is_a?(Array) ? sql[0] + (sql[1] * sql[2]) : sql, *adapter) { nil }
      end
    RUBY
    expect(counts(profile).keys).to eq cases.values
  end

  it "labels a query's time, however it ends, and caps the statements" do
    profile = profile_of(announcing, <<~RUBY)
      query("SELECT a") { query("BEGIN") { Work.inner }; Work.outer; raise IOError } rescue Work.after
      query("SELECT cached", cached: true) { nil }
      Profiler.logger = nil
      query(nil) { nil }
      5000.times { query("SELECT a\#{_1}") { nil } }
    RUBY
    expect(%w[inner outer after].flat_map { labels_under(profile, _1, "statement") })
      .to eq [["BEGIN"], ["SELECT a"], [nil]]
    expect([profile.totals[:queries], counts(profile).size]).to match [5002, be_between(2001, 4001)]
    expect(counts(profile)).to include("(other statements)")
  end

  it "counts a query in an encoding that Ruby cannot convert" do
    profile = profile_of(announcing, <<~'RUBY')
      query("SELECT a FROM b WHERE c = 'secr\xEAt'".dup.force_encoding("Windows-1258")) { nil }
    RUBY
    expect(counts(profile)).to eq("SELECT a FROM b WHERE c = ?" => 1)
  end

  it "runs a query that it cannot name, but lets the application's timeout through" do
    expect(run_ruby(<<~RUBY)).to eq(":ran\nIOError\n")
      #{announcing}
      broken = Class.new { def adapter_name = raise("closed") }.new
      slow = Class.new { def adapter_name = Thread.new(Thread.current) { _1.raise(IOError) }.join && "SQLite" }.new
      Profiler.profile do
        [broken, slow].each { |connection| p((query("SELECT 1", connection:) { :ran } rescue $!.class)) }
      end
    RUBY
  end

  # The Gemfile has Active Record for newer Rubies only.
  if Gem.loaded_specs.key?("activerecord")
    it "counts what SQLite runs, by calling line, also for load_async" do
      profile = profile_of(<<~RUBY, <<~SCRIPT)
        #{BundledGems.activate("activerecord", "sqlite3")}
        require "profiler/active_record"
        require "active_record"
        ActiveRecord.async_query_executor = :global_thread_pool
        ActiveRecord::Base.establish_connection(adapter: "sqlite3", database: "shop.db")
        ActiveRecord::Base.lease_connection.create_table(:users) { _1.string :name }
        class User < ActiveRecord::Base; end
        User.create!(name: "secret")
        def look_up(id) = User.where("name != 'secret'").find_by(id:)
      RUBY
        7.times { look_up(_1) }
        ActiveRecord::Base.asynchronous_queries_tracker.start_session
        User.where(name: "secret").load_async.tap { sleep 0.1 }.to_a
      SCRIPT
      expect(counts(profile).select { |statement, _| statement.include?('"users".*') }).to eq(
        %(SELECT "users".* FROM "users" WHERE (name != ?) AND "users"."id" = ? LIMIT ?) => 7,
        %(SELECT "users".* FROM "users" WHERE "users"."name" = ?) => 1
      )
      expect(profile.queries.max_by { _1.values[:queries] }.frames.map(&:name)).to include("Object#look_up")
      expect(Zlib.gunzip(profile.to_pprof)).not_to include("secret")
    end
  end
end
