# frozen_string_literal: true

require "profiler/integrations/statements"

RSpec.describe "the statement of a query" do
  def statement(sql, adapter) = Profiler.const_get(:Statements).new.call(sql, adapter)

  [
    ["SQLite", %(SELECT * FROM "users" WHERE email = "a@b.c" OR "x" = name OR a IS DISTINCT FROM "x"),
     %(SELECT * FROM "users" WHERE email = ? OR ? = name OR a IS DISTINCT FROM ?)],
    ["SQLite", %(INSERT INTO "users" ("name", "age") VALUES ("x", 3)),
     %(INSERT INTO "users" ("name", "age") VALUES (?))],
    ["SQLite", %(UPDATE "users" SET "a" = ?, "b" = "x" WHERE "users"."id" = 1),
     %(UPDATE "users" SET "a" = ?, "b" = ? WHERE "users"."id" = ?)],
    ["SQLite", "SELECT [it's], [b] FROM t WHERE a = 'x'", "SELECT ?, [b] FROM t WHERE a = ?"],
    ["SQLite", "SELECT 1 FROM t WHERE a = 'O'Brien and D'Arcy' AND b = 2", "SELECT ? FROM t WHERE a = ?"],
    ["PostgreSQL", "SELECT * FROM t /* a /* b */ don't */ WHERE c = 'x'", "SELECT * FROM t WHERE c = ?"],
    ["PostgreSQL", %(SELECT "a", $é$x$é$, b[1] FROM "t" WHERE c = "x"), %(SELECT "a", ?, b[?] FROM "t" WHERE c = ?)],
    ["PostgreSQL", %q(UPDATE t SET a = '{"b":"\"c\""}', d = 'c:\' WHERE e = $1),
     "UPDATE t SET a = ?, d = ? WHERE e = ?"],
    ["OracleEnhanced", "SELECT q'[it's x]' FROM dual", "SELECT ? FROM dual"],
    ["Trilogy", "--\nSELECT * FROM t WHERE a = 1", "SELECT * FROM t WHERE a = ?"],
    ["Trilogy", "/*app='Shop'*/ UPDATE `t` SET `a` = 'O\\'Brien', `b` = 3", "UPDATE `t` SET `a` = ?, `b` = ?"],
    ["Mysql2", "SELECT '表', 'x' FROM t".encode("Shift_JIS"), "SELECT ?, ? FROM t"],
    [nil, %(SELECT "t".* FROM t WHERE a = "x" AND b = 'x' AND c # 'x'),
     %(SELECT "t".* FROM t WHERE a = ? AND b = ? AND c ?)]
  ].each do |adapter, sql, expected|
    it("is #{expected} for #{adapter.inspect}") { expect(statement(sql, adapter)).to eq(expected) }
  end

  it "reads the same text anew for another database" do
    statements = Profiler.const_get(:Statements).new
    expect(%w[PostgreSQL Trilogy].map { statements.call(%(SELECT "a"), _1) }).to eq [%(SELECT "a"), "SELECT ?"]
  end

  # Each lambda writes a text as a string or a comment, by the rules in that database's manual.
  doubled = ->(text) { "'#{text.gsub("'", "''")}'" }
  double_quoted = ->(text) { %("#{text.gsub('"', '""')}") }
  escaped = ->(text) { "'#{text.gsub(/['"\\]/) { "\\#{_1}" }}'" }
  line = ->(text) { "1 -- #{text.delete("\r\n")}\n" }
  flat = ->(text) { "1 /* #{text.gsub("*/", "* /")} */" }
  nested = ->(text) { text.delete("*").then { "1 /* #{_1} /* #{_1} */ #{_1} */" } }
  mysql = [line, flat, ->(text) { "1 ##{text.delete("\n")}\n" }, ->(text) { "1--#{doubled[text.delete("\\")]}" }]
  postgresql = [line, nested, ->(text) { "E#{escaped[text]}" }, ->(text) { "E'a'\n#{escaped[text]}" },
                ->(text) { "$é$#{text}$é$" }, ->(text) { "$$#{text.delete("$")}$$" }]
  dialects = {
    "SQLite" => [doubled, double_quoted, line, flat, ->(text) { "[it's] || #{doubled[text]}" }],
    "Trilogy" => [*mysql, escaped, ->(text) { %("#{escaped[text][1..-2]}") }, ->(text) { "_utf8#{escaped[text]}" }],
    "Mysql2 with NO_BACKSLASH_ESCAPES" => [*mysql, doubled, double_quoted],
    "PostgreSQL" => [*postgresql, doubled],
    "PostgreSQL without standard_conforming_strings" => [*postgresql, escaped],
    "SQLServer" => [doubled, double_quoted, line, nested, ->(text) { "[a]]'] + N#{doubled[text]}" }],
    "OracleEnhanced" => [doubled, line, flat, ->(text) { "q'[#{text.delete("]")}]'" }, ->(text) { "Nq'!#{text}!'" }]
  }
  pieces = ["SECRET", " SECRET ", "'", "'", '"', "`", "\\", "\\", "--", "-- ", "/*", "*/", "#", "$$", "$a$", "[", "]",
            "\n", "\r", "é", " ", ",", "?", ".", "q'", "E'"]

  dialects.each do |name, writers|
    define_method("sql_of_#{name}") do |random|
      values = Array.new(random.rand(1..4)) do
        writers.sample(random:).call(Array.new(random.rand(1..6)) { pieces.sample(random:) }.join)
      end
      "SELECT a FROM t WHERE #{values.map { "b = #{_1}" }.join(" AND ")} AND c = 7654321 ORDER BY d"
    end

    it "keeps no planted value of #{name}, under its own adapter or an unknown one" do
      random = Random.new(1)
      Array.new(1500) { send("sql_of_#{name}", random) }.product([name[/\w+/], "Other"]) do |sql, adapter|
        masked = statement(sql, adapter)
        expect(masked).to start_with("SELECT a FROM t WHERE b = "), -> { "#{sql.inspect} gave #{masked}" }
        expect(masked).not_to match(/SECRET|765/), -> { "#{sql.inspect} gave #{masked} for #{adapter}" }
      end
    end

    next if name.include?(" ")

    it "keeps the end of nearly every statement of #{name}" do
      random = Random.new(2)
      expect(Array.new(500) { statement(send("sql_of_#{name}", random), name) }.grep(/ORDER BY d\z/).size).to be > 450
    end

    it "keeps no planted value of #{name} in a text that is too long to read whole" do
      random = Random.new(3)
      100.times do
        sql = send("sql_of_#{name}", random)
        expect(statement((" " * (16_384 - random.rand(22...sql.bytesize))) + sql, name)).not_to match(/SEC|765/)
      end
    end
  end
end
