# frozen_string_literal: true

require "json"
require "zlib"

RSpec.describe "Profiler.retained_heap" do
  include UserProgram
  include RetainedPaths

  # The heap of a process that has run the script, and what the script printed.
  def heap_after(script, call: "Profiler.retained_heap", afterwards: "")
    Dir.mktmpdir do |folder|
      File.write("#{folder}/app.rb", <<~RUBY)
        require "profiler"; require "objspace"; require "json"; #{script}
        #{call}.write("heap.pb.gz")
        #{afterwards}
      RUBY
      output = run!(RbConfig.ruby, "-I", "#{UserProgram::ROOT}/lib", "app.rb", chdir: folder)
      [Profiler::Profile.load("#{folder}/heap.pb.gz"), output.force_encoding("UTF-8")]
    end
  end

  it "names a holder of each kind, with the size that ObjectSpace gives its Strings" do
    profile, output = heap_after(<<~RUBY)
      require "#{UserProgram::ROOT}/spec/hazards/fixtures/planted_holders"
      print JSON.generate([PlantedHolders.plant(500), PlantedHolders.bytes(500)])
    RUBY
    paths, bytes = JSON.parse(output)
    expect(paths.size).to be >= 20
    expect(paths.transform_values { |path| bytes_under(profile, path) })
      .to match(paths.transform_values { be_between(bytes, 1.1 * bytes) })
    expect(objects_under(profile, paths["constant"])).to eq 500
    expect(profile.sample_types.map(&:name)).to eq %i[retained_objects retained_space]
  end

  it "adds up to ObjectSpace.memsize_of_all, and leaves garbage out without collecting it", :collector do
    profile, output = heap_after(<<~RUBY, afterwards: "p GC.count - count; GC.start; p ObjectSpace.memsize_of_all")
      require "rdoc"; require "net/http"; require "yaml"
      KEPT = Array.new(20_000) { |index| { index => [index.to_s * 20, Object.new] } }
      GC.start
      GC.disable
      Thread.new { Class.new { @rows = Array.new(20) { "x" * 1_000_000 } } && nil }.join
      count = GC.count
    RUBY
    collections, all = output.split.map(&:to_i)
    expect(profile.totals[:retained_space]).to be_within(5).percent_of(all)
    expect(collections).to eq 0
  end

  it "folds lists, trees and nested collections, however long they are" do
    profile, = heap_after(<<~RUBY)
      Link = Struct.new(:rest)
      class Order; attr_accessor :customer; end
      class Customer; attr_accessor :order; end
      LIST = 200_000.times.reduce(nil) { |rest, _| Link.new(rest) }
      NESTED = 200_000.times.reduce(nil) { |rest, _| [rest] }
      CHAIN = 1000.times.reduce(nil) { |rest, _| Order.new.tap { _1.customer = Customer.new.tap { |c| c.order = rest } } }
    RUBY
    expect(%w[LIST NESTED CHAIN].map { objects_under(profile, _1) }).to eq [200_000, 200_000, 2000]
    expect(paths_under(profile, "LIST")).to contain_exactly("LIST → Link", "LIST → Link → rest → Link")
    expect(paths_under(profile, "NESTED")).to contain_exactly("NESTED → Array", "NESTED → Array items → Array")
    expect(paths_under(profile, "CHAIN").max_by(&:size)).to eq "CHAIN → Order → @customer → Customer → @order → Order"
  end

  it "folds a tree whose nodes have related classes, and not a chain of unrelated ones" do
    profile, = heap_after(<<~RUBY)
      class Node; def initialize(children) = @children = children; end
      KINDS = %w[Call Block Case].map { Object.const_set(_1, Class.new(Node)) }
      def grow(depth) = KINDS.map { |kind| kind.new(depth.zero? ? [] : grow(depth - 1)) }
      SYNTAX = Node.new(grow(7))
      class Outer; def initialize(app) = @app = app; end
      class Inner; def initialize(app) = @app = app; end
      STACK = Outer.new(Inner.new(Node.new("x" * 100_000)))
    RUBY
    expect(objects_under(profile, "SYNTAX → Node → @children → Array items → Call")).to eq 2 * (0..7).sum { 3**_1 }
    expect(bytes_under(profile, "STACK → Outer → @app → Inner → @app → Node → @children → String")).to be > 100_000
  end

  it "does not fold two collections that merely have the same class, and ends a path that never repeats" do
    profile, = heap_after(<<~RUBY)
      Box = Struct.new(:inner)
      CACHE = { a: { b: Box.new({ c: { d: "x" * 100_000 } }) } }
      DEEP = 150.times.reduce("x" * 100_000) { |rest, index| Object.const_set("C\#{index}", Struct.new(:rest)).new(rest) }
    RUBY
    expect(bytes_under(profile, "CACHE → Hash values → Hash values → Box → inner → Hash values → Hash values → String"))
      .to be > 100_000
    expect(samples_under(profile, "DEEP").max_by { _1.values[:retained_space] }.frames.first.name).to eq "(deeper)"
    expect(objects_under(profile, "DEEP")).to eq 151
  end

  it "prefers a name to a stack or a cache, and gives an object with two names the first of them" do
    profile, = heap_after(<<~RUBY, call: "holding(ZEBRA[0][0]) { Profiler.retained_heap }")
      def holding(_text) = yield
      ZEBRA = [["x" * 1_000_000]]
      APPLE = ZEBRA
      POOL = { Thread.new { holding("y" * 2_000_000) { sleep } }.tap { |t| Thread.pass until t.stop? } => 1 }
    RUBY
    expect(bytes_under(profile, "APPLE → Array items → Array items → String")).to be > 1_000_000
    expect([bytes_under(profile, "POOL"), bytes_under(profile, "(thread stacks) → String")])
      .to match [be < 10_000, be > 2_000_000]
  end

  it "puts code apart, shows no internal object, and counts a shared buffer under its holder" do
    profile, = heap_after(<<~'RUBY')
      eval("def literal = #{("x" * 300_000).dump}")
      COPY = ("y" * 500_000).dup
      CLASSES = [Class.new { @rows = "z" * 200_000 }]
    RUBY
    expect(bytes_under(profile, "(loaded code) → String")).to be > 300_000
    expect(paths_under(profile, "COPY")).to eq ["COPY → String"]
    expect(bytes_under(profile, "COPY")).to be > 500_000
    expect(bytes_under(profile, "CLASSES → Array items → Class → @rows → String")).to be > 200_000
    expect(profile.samples.flat_map(&:frames).map(&:name).grep(/imemo|iclass|internal/i).grep_v(/Proc \(|::/)).to eq []
  end

  it "puts the profiler's own tables, threads and constants under one root, whoever refers to them" do
    profile, = heap_after(<<~RUBY)
      Profiler.start
      WORKER = Profiler::Worker.new(exporter: ->(_) {}).start.tap(&:wait_until_running)
    RUBY
    others = profile.samples - samples_under(profile, "(profiler)")
    expect(others.map { path_of(_1) }.grep(/\AProfiler|Native::Session/)).to eq []
    expect(objects_under(profile, "(profiler) → Profiler::Native::Session")).to eq 2
    expect(bytes_under(profile, "(thread stacks)")).to be < 500_000
  end

  it "leaves the program its own objects, even those that the profiler also refers to" do
    profile, = heap_after(<<~RUBY)
      Sink = Struct.new(:rows) { def call(_) = nil }
      module ProfilerTools; SINK = Sink.new("x" * 1_000_000); end
      $sink = Sink.new("y" * 1_000_000)
      Profiler.const_set(:SINK, $sink)
      Profiler::Worker.new(exporter: $sink).start.wait_until_running
    RUBY
    expect(["ProfilerTools::SINK", "$sink"].map { bytes_under(profile, _1) }).to all(be > 1_000_000)
  end

  it "holds no content, key, id or address" do
    profile, = heap_after(<<~'RUBY')
      secret = ["hunter", 2].join
      STORE = { secret => secret * 9000, secret.to_sym => [secret * 9000] }
      Thread.current[:"cache_#{123_456}_0x00007f12ab34"] = secret * 9000
      Thread.new { Thread.current[:rows] = secret * 9000; sleep }.tap { _1.name = secret; Thread.pass until _1.stop? }
      INNER = [Module.new.const_set(:Row, Struct.new(:text)).new(secret * 9000), Class.new(String).new(secret * 9000)]
    RUBY
    expect(Zlib.gunzip(profile.to_pprof)).not_to match(/hunter2|123456|0x\h{6}/n)
    expect(profile.samples.map { path_of(_1) })
      .to include("Thread.current[:cache_*_*] → String", "INNER → Array items → #<Class>",
                  "INNER → Array items → #<Module>::Row → text → String")
  end

  it "calls no method of the program, loads nothing and warns of nothing" do
    _, output = heap_after(<<~RUBY, afterwards: "p CALLS, Lazy.autoload?(:Missing), $VERBOSE, ARGV")
      CALLS = []
      spy = Module.new do
        %i[class name to_s inspect hash eql? == to_ary to_a each instance_variables members keys [] method_missing
           respond_to? respond_to_missing? constants const_get const_missing].each do |name|
          define_method(name) { |*| (CALLS << name) && raise("called") }
        end
      end
      classes = [Object, BasicObject, Hash, Array, String, Struct.new(:a)].map { Class.new(_1) }
      SPIES = classes.map(&:new)
      thread = Class.new(Thread).new { sleep }
      $spy, @spy, thread[:spy] = SPIES
      module Lazy; autoload :Missing, "/no/such/file"; OLD = +"old"; deprecate_constant :OLD; end
      def never_set = $never_set
      def Warning.warn(*) = CALLS << :warn
      $VERBOSE = Warning[:deprecated] = true
      ARGV << "/no/such/file"
      classes.each { |klass| klass.prepend(spy).singleton_class.prepend(spy) }
      thread.singleton_class.prepend(spy)
    RUBY
    expect(output.lines(chomp: true)).to eq ["[]", '"/no/such/file"', "true", '["/no/such/file"]']
  end

  it "does not compare the keys of a small Hash whose hash values collide" do
    _, output = heap_after(<<~RUBY, afterwards: "p CALLS")
      CALLS = []
      key = Class.new do
        def hash = 1
        def eql?(_) = (CALLS << :eql?) && false
      end
      TABLE = { key.new => 1, key.new => 2 }
      CALLS.clear
    RUBY
    expect(output).to eq "[]\n"
  end

  it "gives names in any encoding as UTF-8" do
    profile, = heap_after(<<~RUBY)
      Object.const_set("Cache在庫".encode("Shift_JIS"), "x" * 100_000)
      Thread.current["在庫".encode("EUC-JP")] = "x" * 100_000
      Thread.current["\\xFF".b] = "x" * 100_000
    RUBY
    expect(profile.samples.map { path_of(_1) })
      .to include("Cache在庫 → String", "Thread.current[:在庫] → String", "Thread.current[:\uFFFD] → String")
  end

  context "beside a session with heap: true" do
    before { skip "this Ruby refuses an allocation hook" if RUBY_VERSION.match?(/\A3\.2\.[0-2]\z/) }

    def sites_under(profile, path)
      samples_under(profile, path).group_by { _1.labels["allocated at"]&.then { |site| File.basename(site) } }
                                  .transform_values { |samples| samples.sum { _1.values[:retained_objects] } }
    end

    it "labels each path with the application's lines that allocated it, in this window or an earlier one" do
      profile, = heap_after(<<~RUBY)
        require "shellwords"; ROWS = Array.new(100) { "a" * 2000 }
        def early = ROWS << ("b" * 2000)
        def late = ROWS << Shellwords.escape("c" * 2000)
        Profiler.start(heap: true)
        200.times { early }
        Profiler.flush
        GC.compact
        300.times { late }
      RUBY
      expect(sites_under(profile, "ROWS → Array items")).to eq(nil => 100, "app.rb:2" => 200, "app.rb:3" => 300)
    end

    it "finds the line of a few large Strings among many small objects, and keeps the path's exact size" do
      profile, output = heap_after(<<~RUBY, afterwards: "p LARGE.sum { ObjectSpace.memsize_of(_1) }")
        LARGE = []
        def leak = LARGE << ("x" * 20_000_000)
        Profiler.start(heap: true)
        3.times { 300_000.times { Object.new } && leak }
      RUBY
      expect(sites_under(profile, "LARGE → Array items")["app.rb:2"]).to eq 3
      expect(bytes_under(profile, "LARGE → Array items")).to eq output.to_i
    end
  end

  it "stops at either limit, and says that what it found is partial" do
    script = "WIDE = Array.new(1_500_000) { [] }"
    { "max_pause: 0.01" => "time", "max_bytes: 4 << 20" => "memory" }.each do |limit, name|
      profile, output = heap_after(script, call: "Profiler.retained_heap(#{limit})", afterwards: "p GC.enable")
      expect(profile.comments).to include("retained heap: partial, at the #{name} limit")
      expect([profile.totals[:retained_objects], output]).to match [be < 1_500_000, "false\n"]
    end
  end

  it "checks its arguments" do
    expect { Profiler.retained_heap(max_pause: 0) }.to raise_error(ArgumentError, /max_pause must be from/)
    expect { Profiler.retained_heap(max_bytes: "1GB") }.to raise_error(ArgumentError, /max_bytes must be an Integer/)
    expect { Profiler.retained_heap(pause: 1) }.to raise_error(ArgumentError, /pause/)
  end
end
