# frozen_string_literal: true

RSpec.describe "examples/rdoc.rb", :tools do
  include_context "with the command line"

  def pprof(*options)
    out, err, status = Open3.capture3("go", "tool", "pprof", "-top", "-sample_index=cpu", "-unit=ms", *options,
                                      path("rdoc.pb.gz"))
    expect(status).to be_success, err
    out
  end

  it "gives a profile that go tool pprof reads, with RDoc's names, real lines and the process's own CPU time" do
    clock = write_file("clock.rb", <<~RUBY)
      started = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID, :millisecond)
      at_exit { puts "CPU \#{Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID, :millisecond) - started}" }
    RUBY
    out, err, status = profiler("run", "-o", "rdoc.pb.gz", "--", ruby, "-r#{clock}",
                                File.join(root, "examples/rdoc.rb"))
    expect(status).to be_success, err
    expect(err).to include("RDoc::")

    top = pprof("-cum")
    cpu_ms = out[/^CPU (\d+)/, 1].to_i
    expect(top[/of ([\d.]+)ms total/, 1].to_f).to be_within(10).percent_of(cpu_ms)
    expect(top[/([\d.]+)% +RDoc::RDoc#document$/, 1].to_f).to be > 75

    file, line = pprof("-cum", "-lines").match(/RDoc::RDoc#document (\S+):(\d+)$/).captures
    expect(File.readlines(file)[line.to_i - 1]).to match(/\b(generate|parse_files)\b/)
  end
end
