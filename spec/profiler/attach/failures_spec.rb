# frozen_string_literal: true

require_relative "../../hazards/hazard"

RSpec.describe "profiler attach, when it goes wrong" do
  include_context "with attachable programs"

  def failure(pid, *options)
    out, err, status = profiler_here("attach", pid.to_s, *options)
    expect([out, status, File.exist?(path("profile.pb.gz"))]).to eq(["", 1, false])
    err
  end

  # Answers one connection with these bytes, as a process with this spec's pid.
  def answering(bytes)
    FileUtils.mkdir_p(File.dirname(socket_path(Process.pid)), mode: 0o700)
    FileUtils.rm_f(socket_path(Process.pid))
    UNIXServer.open(socket_path(Process.pid)) do |server|
      thread = Thread.new { server.accept.tap { _1.write(bytes) } }
      yield.tap { thread.value.close }
    end
  end

  it "says that there is no such process, though it left its socket, which the next one removes" do
    program = start_program
    Process.kill("KILL", program.pid)
    sleep 0.01 until File.read("/proc/#{program.pid}/stat").include?(") Z ")
    expect(failure(program.pid)).to match(one_line("there is no process #{program.pid}"))
    expect(failure(10**30)).to match(one_line("there is no process"))

    stale = socket_path(program.pid)
    programs.pop.pipe.close
    expect { start_program }.to change { File.exist?(stale) }.to(false)
  end

  it "gives the line to add to a process that is not attachable" do
    expect(failure(start_program(library: "profiler").pid)).to match(one_line('add `require "profiler/attachable"`'))
  end

  it "tells a stale socket from the process that has its pid now" do
    plain = start_program(library: "profiler")
    other = start_program
    UNIXServer.new(socket_path(plain.pid)).close
    expect(failure(plain.pid)).to match(one_line("stale", "reused"))

    File.rename(socket_path(other.pid), socket_path(plain.pid))
    expect(failure(plain.pid)).to match(one_line("belongs to another process"))
  end

  it "names both versions of the gem" do
    expect(answering("hello 13\n99.0.0 3.4 12") { failure(Process.pid) })
      .to match(one_line("has profiler 99.0.0, and this is #{Profiler::VERSION}", "bundle exec"))
  end

  it "refuses what is not a message, or is too large, without waiting for more" do
    ["HTTP/1.1 400 Bad Request\r\nServer: x\r\n", "hello 9999999999\n", "hello 1\n\xFF"].each do |bytes|
      expect(answering(bytes) { failure(Process.pid) }).to match(one_line("not a message of this profiler"))
    end
  end

  it "keeps everything up to the exit of the process, which keeps its status" do
    program = start_program("def farewell = burn(0.1)\nat_exit { farewell }")
    in_background("attach", program.pid.to_s) do |_input, output, waiter|
      output.gets
      program.tell("exit 7")
      expect([output.gets, output.read && waiter.value]).to match([one_line("has ended"), be_success])
    end
    expect(samples_in(written, "#farewell")).not_to be_empty
    expect([program.pipe.read, File.exist?(socket_path(program.pid))]).to eq(["", false])
    expect(Process.wait2(programs.pop.pid).last.exitstatus).to eq(7)
  end

  it "keeps what had arrived when the process is killed" do
    program = start_program
    in_background("attach", program.pid.to_s, "--top") do |_input, output, waiter|
      nil until output.gets.include?("Self CPU")
      Process.kill("KILL", program.pid)
      expect([output.read, waiter.value]).to match([include("keeping what had arrived"), be_success])
    end
    expect(samples_in(written, "#idle")).not_to be_empty
  end

  it "stops sampling when the client is killed, even if SIGPIPE would end the process" do
    program = start_program('trap("PIPE", "SYSTEM_DEFAULT")')
    in_background("attach", program.pid.to_s) do |_input, output, waiter|
      output.gets
      expect(program.ask("Profiler.running?")).to be(true)
      Process.kill("KILL", waiter.pid)
    end
    program.await("!Profiler.running?")
    expect([client_of(program).start.stop, program_log]).to match([start_with("\x1F\x8B".b), ""])
  end

  it "serves others while a client does not read, and stops sampling when that one leaves" do
    program = start_program
    deaf = client_that_stopped_reading(program)
    expect(Profiler::Profile.parse(client_of(program).start.stop).threads).not_to be_empty
    deaf.socket.close
    program.await("!Profiler.running?")
    expect(program_log).to eq("")
  end

  it "says that a process which is stopped in mid-session is stopped" do
    program = start_program
    attached_to(program.pid) do |lines|
      Process.kill("STOP", program.pid)
      expect(lines.gets).to match(one_line("does not answer: it is stopped; waiting"))
      Process.kill("CONT", program.pid)
    end
  end

  it "reaches a process whose socket directory has been removed" do
    program = start_program
    FileUtils.rm_r(File.dirname(socket_path(program.pid)))
    expect(output_of("ps")).to include(program.pid.to_s)
    expect(output_of("attach", program.pid.to_s, "--snapshot")).to include("Object#idle")
  end

  it "shows a thread that waits for the GVL after a system call as such" do
    program = start_program(<<~RUBY)
      Thread.new { Thread.current.name = "victim"; loop { File.file?("/") } }
      Thread.new { Thread.current.name = "sleeper"; sleep }
    RUBY
    states = -> { output_of("attach", program.pid.to_s, "--snapshot").scan(/^1 thread (.*): (victim|sleeper)$/) }
    program.ask("Thread.new { loop { nil } }")
    # The victim is in its system call for a few microseconds of each turn.
    expect(Array.new(3) { states.call }).to include([["running or waiting for the GVL", "victim"], %w[blocked sleeper]])
    program.tell('puts [1].to_json; "x".crypt("$6$rounds=999999999$abcdefgh$")')
    program.answer
    nil until (stuck = states.call).first.first == "waiting for the GVL"
    expect(stuck).to eq([["waiting for the GVL", "victim"], %w[blocked sleeper]])
  end

  it "says that a C call holds the GVL, before and during a session, and does not hang" do
    program = start_program(flags: ["-r", Hazard.extension("careless")])
    late = nil
    output, status = attached_to(program.pid, "--top") do |lines|
      nil until lines.gets.include?("Self CPU")
      program.tell("puts [1].to_json; loop { Careless.interrupted?(:poll, 100_000, true) }")
      program.answer
      late = Thread.new { Open3.capture2e(*executable, "attach", program.pid.to_s, "--snapshot") }
      expect(output_of("ps")).to include(program.pid.to_s, RUBY_VERSION)
    end
    expect(late.value).to match([/^1 thread holding the GVL: main\n +Careless.interrupted\?$/, be_success])
    expect([status, output]).to match([be_success, include("holds the GVL; its last samples are missing")])
  end
end
