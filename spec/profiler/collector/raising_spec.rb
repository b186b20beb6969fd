# frozen_string_literal: true

RSpec.describe "the time of raising exceptions" do
  include_context "with the command line"

  def run(call)
    write_file("a.rb", <<~RUBY)
      def check(value) = value || raise(IndexError)
      def deep(levels, &) = levels.zero? ? yield : deep(levels - 1, &)
      def now = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
      finish = now + 0.4
      deep(200) { 1000.times { #{call} rescue nil } while now < finish }
    RUBY
    profiler("run", "-q", "--interval-ms", "1", "--", ruby, "a.rb")
    json_of("report", "profile.pb.gz")
  end

  def own_cpu(report, name) = report[:methods].find { _1[:name] == name }&.dig(:self, :cpu).to_i

  it "has a frame of its own and a note, and is not the caller's", if: ENV["PROFILER_PORTABLE"] != "1" do
    report = run("check(nil)")
    expect(own_cpu(report, "(raising an exception)")).to be > 5 * own_cpu(report, "Object#check")
    expect(report[:notes]).to include(/\ARaising exceptions takes \d+% of the .* at a\.rb:1\./)
  end

  # A jump over the call leaves the position that the call would, for the moment until the next instruction.
  it "is no more than one instruction's on a line that could raise and does not" do
    report = run("check(1)")
    expect(own_cpu(report, "(raising an exception)")).to be < report[:totals][:cpu] / 20
    expect(report[:notes].grep(/Raising/)).to be_empty
  end
end
