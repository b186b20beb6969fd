# frozen_string_literal: true

require_relative "../../hazards/hazard"

# Each runs in a process of its own, since a Ractor changes its process for good.
RSpec.describe "Ractors", :collector do
  include Hazard

  let(:helpers) { <<~RUBY }
    def parse = cpu.then { |before| burn(0.03) || (cpu - before) }
    def render = cpu.then { |before| burn(0.01) || (cpu - before) }
    def query = now.then { |before| sleep(0.02) && (now - before) }
    def work = Array.new(8) { [Profiler.with_labels(step: "parse") { parse }, render, query] }.transpose.map(&:sum)
    def of_ractor(profile, name, id) = samples_in(profile, name).select { _1.labels["ractor id"] == id }
  RUBY

  it "cannot start or end a session, and are told what to do" do
    expect(result_of(<<~RUBY)).to all include("Profiler::Error", "main Ractor", "with_labels")
      value_of(Ractor.new do
        %i[profile start flush stop].map { |name| Profiler.public_send(name) { 1 } rescue "\#{$!.class} \#{$!.message}" }
      end)
    RUBY
  end

  it "do not keep a worker from its windows while the main thread waits for them" do
    expect(result_of(<<~RUBY)).to be true
      Profiler::Worker.new(exporter: ->(_) { File.write("windows", "x", mode: "a") }, period: 1).start
      value_of(Ractor.new { 2000.times.any? { sleep(0.01) && File.size?("windows").to_i >= 3 } })
    RUBY
  end

  context "when their threads are sampled" do
    before { skip "needs Ruby 3.3 and exact samples" unless Hazard::RACTORS }

    it "have stacks for CPU and waits, with their labels, whether they began before the session or in it" do
      expect(rows = result_of(<<~RUBY)).to all include(labels: [{ "step" => "parse" }], name: /\ARactor [23]\z/)
        #{helpers}
        early = Ractor.new { Ractor.receive && work }
        own = nil
        profile = Profiler.profile(interval_ms: 1) { own = [early << 1, Ractor.new { work }].map { value_of(_1) } }
        own.zip([2, 3]).map do |(parsed, rendered, waited), id|
          working = of_ractor(profile, "work", id)
          { cpu: seconds_of(working, :cpu) / (parsed + rendered),
            parse: (seconds_of(of_ractor(profile, "parse", id), :cpu) - parsed) / (parsed + rendered),
            wait: seconds_of(of_ractor(profile, "query", id), :wall) / waited,
            labels: of_ractor(profile, "parse", id).map { _1.labels.slice("step") }.uniq,
            name: working.first.labels["thread name"] }
        end
      RUBY
      expect(rows).to all include(cpu: be_between(0.9, 1.1), parse: be_within(0.2).of(0), wait: be_between(0.9, 1.1))
    end

    it "give each window its part of a wait, and of a loop that never waits" do
      expect(result_of(<<~RUBY)).to all match [be_within(1e-3).of(1), ["GET /"], be_within(0.02).of(1), be_positive]
        def listen = Ractor.receive
        def spin = (nil until File.exist?("enough"))
        spinner = Ractor.new { File.write("spinning", "") && spin }
        wait_until { File.exist?("spinning") }
        Profiler.start(interval_ms: 1)
        Ractor.new { Profiler.with_trace(endpoint: "GET /") { listen } }
        wait_until { sleep(0.02) && samples_in(Profiler.flush, "listen").any? }
        profiles = Array.new(2) { sleep(0.2) && Profiler.flush }
        File.write("enough", "") && value_of(spinner)
        profiles.map do |profile|
          listening = samples_in(profile, "listen")
          [seconds_of(listening, :wall) * 1e9 / profile.duration_ns, listening.map { _1.labels["trace endpoint"] }.uniq,
           profile.threads.find { _1.name == "Ractor 2" }.wall_ns.fdiv(profile.duration_ns),
           seconds_of(samples_in(profile, "spin"), :cpu)]
        end
      RUBY
    end

    it "count CPU once when a window ends during a call without the GVL" do
      expect(result_of(<<~RUBY)).to be_between(0.8, 1.02)
        require "zlib"
        text = Random.bytes(2_000_000).unpack1("H*").freeze
        before = Process.times
        Profiler.start
        ractor = Ractor.new(text) { Zlib::Deflate.new(9).tap { |zip| zip.avail_out = 5_000_000 }.deflate(_1, Zlib::FINISH) }
        profiles = [sleep(0.08) && Profiler.flush, value_of(ractor) && Profiler.stop]
        used = Process.times.to_a.zip(before.to_a).sum { |after, earlier| after - earlier }
        profiles.sum { _1.totals[:cpu] } / 1e9 / used
      RUBY
    end

    it "end a thread's time with that thread, and are charged for their own collections" do
      expect(result_of(<<~RUBY)).to match [be > 0.09, be < 1, be > 0.03, be < 0.02, [1, 2]]
        lived = nil
        profile = Profiler.profile(interval_ms: 1) do
          started = now
          value_of(Ractor.new { GC.stat(:time).then { |before| GC.start while GC.stat(:time) < before + 100 } })
          sleep 0.1
          lived = now - started
          sleep lived * 2
        end
        other, main = ["Ractor 2", "main"].map { |name| profile.threads.find { _1.name == name } }
        [other.wall_ns / 1e9, other.wall_ns / 1e9 / lived, other.gc_ns / 1e9,
         main.gc_ns / 1e9, profile.samples.filter_map { _1.labels["ractor id"] }.uniq.sort]
      RUBY
    end
  end

  it "are only a CPU total with exact: false" do
    expect(result_of(<<~RUBY)).to match [[], be > 0.09, false]
      stats = nil
      profile = Profiler.profile(exact: false) { value_of(Ractor.new { probe || burn(0.07) }) || stats = Profiler.stats }
      [samples_in(profile, "probe"), seconds_of(samples_in(profile, "(other threads)"), :cpu), stats[:ractors]]
    RUBY
  end
end
