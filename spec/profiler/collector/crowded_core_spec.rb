# frozen_string_literal: true

require "json"

RSpec.describe "On a core that it shares with four busy loops", unless: ENV["PROFILER_PORTABLE"] == "1" do
  include UserProgram

  def answer_to(script)
    pinned = ["taskset", "--cpu-list", File.read("/proc/self/status")[/Cpus_allowed_list:\s*(\d+)/, 1]]
    loops = Array.new(4) { spawn(*pinned, "sh", "-c", "while :; do :; done") }
    JSON.parse(run!(*pinned, RbConfig.ruby, "-I#{UserProgram::ROOT}/lib", "-rjson", "-rprofiler", "-e", <<~RUBY))
      def cpu = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
      def run_delay = File.read("/proc/thread-self/schedstat").split[1].to_i / 1e9
      def work(seconds, deadline = cpu + seconds) = (200_000.times {} while cpu < deadline)
      puts JSON.generate(begin; #{script}; end)
    RUBY
  ensure
    loops&.each { |pid| Process.kill("KILL", pid) && Process.wait(pid) }
  end

  it "puts the time without a core on the code that wanted to run, and not under blocked" do
    waited, states = answer_to(<<~RUBY)
      waited = nil
      profile = Profiler.profile { waited = -run_delay + (work(0.3) || run_delay) }
      samples = profile.samples.select { |sample| sample.frames.any? { _1.name == "Object#work" } }
      [waited, samples.group_by { _1.labels["state"] }.transform_values { |all| all.sum { _1.values[:wall] } / 1e9 }]
    RUBY
    expect(waited).to be > 0.6
    expect(states["waiting for cpu"]).to be_within(15).percent_of(waited)
    expect(states.fetch("blocked", 0)).to be < waited / 10
  end

  it "keeps at least half of a worker's samples, with deep stacks and memory sampled too" do
    skip "this Ruby refuses an allocation hook" if RUBY_VERSION.match?(/\A3\.2\.[0-2]\z/)
    skip "a sanitizer multiplies what a sample costs" if ENV["PROFILER_SANITIZE"]

    expect(answer_to(<<~RUBY)).to be <= 2 * 9_000_000
      def descend(depth, &) = depth.zero? ? yield : descend(depth - 1, &)
      deadline = cpu + 0.5
      Profiler.profile(overhead_target_percentage: 2, allocations: true, heap: true) do
        descend(rand(100..300)) { Array.new(5000, &:to_s) } while cpu < deadline
      end.period_ns
    RUBY
  end
end
