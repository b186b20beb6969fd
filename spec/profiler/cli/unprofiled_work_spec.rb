# frozen_string_literal: true

RSpec.describe "work that `profiler run` cannot see" do
  include_context "with the command line"

  def summary(code, *options) = profiler("run", *options, "--", ruby, "-e", code)[1].tr("\n", " ")

  it "gives the CPU time of children that are not Ruby" do
    # The limit ends the shell's loop after a second of CPU time, however crowded the machine is.
    text = summary(<<~RUBY)
      system("sh", "-c", "while :; do :; done", rlimit_cpu: 1)
      File.write("used", Process.times.cutime + Process.times.cstime)
    RUBY
    expect(text).to match(/The command used [\d.]+ m?s of CPU time, and this profile has .* of it/)
    expect((json_of("report", "profile.pb.gz")[:unprofiled_cpu_ns] / 1e9) - File.read(path("used")).to_f)
      .to be_between(-0.02, 0.5)
    expect(summary("sleep 0.01")).not_to include("The command used")
  end

  it "gives it with --threads all, but not when threads are left out" do
    code = 'system("sh", "-c", "while :; do :; done", rlimit_cpu: 1)'
    expect(summary(code, "--threads", "all")).to include("The command used")
    expect(summary(code, "--threads", "current")).not_to include("The command used")
  end

  it "keeps Spring's binstubs from handing the work to its server, and says so when its client ran anyway" do
    expect(profiler("run", "-q", "--", ruby, "-e", 'print ENV["DISABLE_SPRING"]').first).to eq "1"
    write_profile("a.pb.gz") { _1.sample(["IO#gets", "Spring::Client::Run#call run.rb:3"], wall: ms(900)) }
    expect(json_of("report", "a.pb.gz")[:notes]).to include(/The work ran in Spring's server/)
  end
end
