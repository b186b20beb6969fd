# frozen_string_literal: true

require "zlib"
require_relative "hazard"

RSpec.describe "Working where Ruby cannot load code" do
  include Hazard

  files = %w[out.pb.gz out.json out.speedscope.json out.folded out.html out.txt out.html.gz]

  def script(text) = <<~RUBY
    def in_trap(&work)
      results = []
      trap("USR1") { results << work.call }
      Process.kill("USR1", $$)
      wait_until { results.any? }
      results.first
    end

    def without_descriptors
      Process.setrlimit(:NOFILE, 64)
      held = []
      begin
        loop { held << File.open(File::NULL) }
      rescue Errno::EMFILE
        yield
      end
    ensure
      held.each(&:close)
    end

    def measured(from = cpu) = (nil while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < from + 0.02)
    def busy = (Profiler.stats[:samples] + 10).then { |enough| 100.times { measured if Profiler.stats[:samples] < enough } }
    #{text}
  RUBY

  def contents(name) = File.binread(path(name)).then { name.end_with?(".gz") ? Zlib.gunzip(_1) : _1 }

  files.each do |file|
    it "writes #{file} from a trap handler, and lets it exit" do
      outcome = attempt(script(<<~RUBY))
        Profiler.start(out: #{file.dump}, interval_ms: 1) && busy
        in_trap { Profiler.stop && exit(3) }
      RUBY
      expect([outcome.status.exitstatus, outcome.log, contents(file)]).to match [3, "", include("measured")]
    end

    it "writes #{file} when the block has used up the descriptors, and passes its exception on" do
      outcome = survive(script(<<~RUBY))
        Process.setrlimit(:NOFILE, 64)
        begin
          Profiler.profile(out: #{file.dump}, interval_ms: 1) { busy && loop { ($held ||= []) << File.open(File::NULL) } }
        rescue Errno::EMFILE => e
          $held.each(&:close)
          e.message
        end
      RUBY
      expect([outcome.result, outcome.log, contents(file)]).to match [include(File::NULL), "", include("measured")]
    end
  end

  it "writes to an open IO without descriptors, and refuses a path with its own error" do
    expect(result_of(script(<<~RUBY))).to include "Too many open files"
      profile = Profiler.profile(interval_ms: 1) { busy }
      ios = #{files}.map { File.open(_1, "wb") }
      without_descriptors do
        ios.each { profile.write(_1) }
        profile.write("another.pb.gz")
      rescue Profiler::Error => e
        e.message
      end
    RUBY
    expect(files.map { contents(_1) }).to all include("measured")
  end

  it "starts, stops and writes any format in trap handlers" do
    survive(script(<<~RUBY))
      in_trap { Profiler.start(out: "first.html", **NATIVE) } && busy
      in_trap { Profiler.stop.then { |profile| #{files}.each { profile.write(_1) } } }
    RUBY
    expect(["first.html", *files].map { contents(_1) }).to all include("measured")
  end

  it "ends well after a trap handler has written a name whose converter Ruby had yet to load" do
    survive(script(<<~'RUBY'))
      name = String.new("measured_\x82\xA0", encoding: "Shift_JIS")
      eval("def #{name} = busy")
      Profiler.start(out: "out.folded", interval_ms: 1) && send(name)
      in_trap { Profiler.stop } && nil
    RUBY
    expect(contents("out.folded").force_encoding("UTF-8")).to be_valid_encoding.and include("Object#measured_")
  end

  it "loads nothing to record and write a profile, and leaves json, zlib and digest to the program's Bundler" do
    expect(result_of(script(<<~RUBY), gems: true)).to eq [[], []]
      before = $LOADED_FEATURES.dup
      profile = Profiler.profile(**NATIVE) { busy }
      #{files}.each { profile.write(_1) }
      [$LOADED_FEATURES - before, [defined?(JSON), defined?(Zlib), defined?(Digest)].compact]
    RUBY
  end

  it "passes the block's exception on, whatever the writer raises" do
    outcome = survive(<<~RUBY)
      writer = Class.new { def write(_bytes) = raise("the writer's") }.new
      [(Profiler.profile(out: writer) { raise "the block's" } rescue $!.message), Profiler.stats[:failures]]
    RUBY
    expect(outcome).to have_attributes(result: ["the block's", 1], log: include("the writer's"))
  end

  it "gives its spare descriptor back, also in a forked child", :forks do
    expect(result_of(<<~RUBY)).to eq [0, 0]
      def descriptors = Dir.children("/dev/fd").size
      before = descriptors
      Profiler.start(out: "default.pb.gz")
      (Profiler.start(out: "refused.pb.gz") rescue nil)
      in_child = Profiler.profile(out: "block.pb.gz") { break ending_of { exit!(descriptors - before) } }
      Profiler.stop
      [in_child, descriptors - before]
    RUBY
  end

  it "leaves a file alone that has taken the number of its spare descriptor" do
    expect(result_of(<<~RUBY)).to eq "kept"
      def descriptors = Dir.children("/dev/fd").map(&:to_i).select { File.exist?("/dev/fd/\#{_1}") }
      before = descriptors
      Profiler.profile(out: "out.pb.gz") do
        (descriptors - before).each { IO.for_fd(_1).close }
        $own = File.open("own", "w")
      end
      $own.syswrite("kept") && File.read("own")
    RUBY
  end

  it "names the lack of descriptors as the reason for no native frames", if: ENV["PROFILER_PORTABLE"] != "1" do
    message, later = result_of(script(<<~RUBY))
      [without_descriptors { Profiler.start(native: true) rescue $!.message }, Profiler.start(native: true)]
    RUBY
    expect([message, later]).to match [include("Too many open files"), true]
    expect(message).not_to match(/install/i)
  end

  { "Pyroscope" => PyroscopeServer, "Datadog" => DatadogAgent }.each do |name, backend|
    context "with the #{name} exporter" do
      let(:server) { backend.new }
      let(:setup) { <<~RUBY }
        exporter = Profiler::Exporters::#{name}.new(url: "http://localhost:#{server.port}", retries: 0)
        profile = Profiler.profile(interval_ms: 1) { busy }
      RUBY

      after { server.close }

      it "uploads from a trap handler" do
        survive(script("#{setup}in_trap { exporter.call(profile) || true }"), gems: true)
        expect(server.uploads).not_to be_empty
      end

      it "loads nothing as an upload succeeds or fails, and names a lack of descriptors" do
        server.script << :close.to_proc
        errors, loaded = result_of(script(<<~RUBY), gems: true)
          #{setup}
          before = $LOADED_FEATURES.dup
          upload = -> { exporter.call(profile) rescue "\#{$!.class}: \#{$!.message}" }
          [[without_descriptors(&upload), upload.call, upload.call], $LOADED_FEATURES - before]
        RUBY
        expect([errors, loaded]).to match [[/Unavailable.*Too many open files/, /Unavailable/, nil], []]
      end
    end
  end
end
