# frozen_string_literal: true

RSpec.describe "profiler ps" do
  include_context "with attachable programs"

  def rows(out) = out.lines.drop(1).to_h { |line| line.chomp.split(" ", 5).then { |pid, *rest| [pid.to_i, rest] } }

  it "lists each attachable process with its parent, CPU, Ruby and present title, and no other" do
    parent = start_program
    child = parent.ask('fork { Process.setproctitle("busy \e[2J worker"); loop { } }')
    start_program(library: "profiler")
    stale = start_program.tap { |program| program.tell('exec "sh", "-c", "echo [1]; exec sleep 100"') }
    stale.answer
    parent.await("File.exist?(#{socket_path(child).dump}) && `cat /proc/#{child}/cmdline`.start_with?('busy')")

    out, err, status = profiler_here("ps")
    expect([out.lines.first.split, err, status]).to eq([%w[PID Parent CPU Ruby Command], "", 0])
    expect(rows(out)).to match(
      parent.pid => [Process.pid.to_s, satisfy { _1.to_f < 2 }, RUBY_VERSION, include("-r profiler/attachable")],
      child => [parent.pid.to_s, satisfy { _1.to_f.between?(2, 120) }, RUBY_VERSION, 'busy \e[2J worker']
    )
  end

  it "says how to make a process attachable when there is none" do
    expect(profiler_here("ps")).to match(["", one_line('require "profiler/attachable"'), 0])
  end

  it "lists a stopped process, and says that it does not answer" do
    program = start_program
    Process.kill("STOP", program.pid)
    Process.wait(program.pid, Process::WUNTRACED)
    out, err, = profiler_here("ps")
    expect(rows(out)).to match(program.pid => [Process.pid.to_s, "?", "?", include("ruby")])
    expect(err).to match(one_line("process #{program.pid} does not answer: it is stopped"))
  end
end
