# frozen_string_literal: true

RSpec.describe "The flight record, while its thread is held up",
               if: RUBY_PLATFORM.include?("linux") && ENV["PROFILER_PORTABLE"] != "1" do
  include_context "with flight records"

  # The shared context restores ENV.
  before do
    system("cc", "-shared", "-fPIC", "-o", path("held.so"), "#{root}/spec/fixtures/held_watchdog.c", exception: true)
    ENV["LD_PRELOAD"] = [*ENV.fetch("LD_PRELOAD", nil), "./held.so"].join(" ")
  end

  def hold(step) = write_file("hold-#{step}", "")
  def await_held(step) = await { File.exist?(path("held-#{step}")) }
  def release(step) = File.delete(path("hold-#{step}"))
  def start_request(program) = program.ask('Thread.new { request("R") { sleep } }.then { Thread.pass until _1.stop? }')

  def await_thread_end(program)
    program.await('Dir["/proc/self/task/*/comm"].none? { (File.read(_1) rescue "").start_with?("profiler record") }')
  end

  def start_held_at(step)
    hold(step)
    start_worker.tap { await_held(step) }
  end

  # A request keeps the thread from parking, so it is certain to come to the step.
  def hold_after_recording(step)
    start_worker.tap do |program|
      start_request(program)
      await_record(program.pid, /into `R`/)
      hold(step)
      await_held(step)
    end
  end

  it "reports the death of a parent that forked while its record was being created", :forks do
    program = start_held_at("lock")
    child = program.ask("fork { Importer.new.hash_password }")
    release("lock")
    await_record(program.pid)
    await_record(child, /crypt/)
    kill(program.pid)
    expect([deaths, program_log]).to match([[start_with("Process #{program.pid} died")], ""])
  end

  ["exit", "exit!", "$worker.stop; Process.kill(:KILL, $$)"].each do |ending|
    it "leaves no record after #{ending}" do
      program = hold_after_recording("write")
      program.tell(ending)
      program.pipe.read
      expect(records).to be_empty
    end
  end

  it "does not finish creating a record after the worker has stopped" do
    program = start_held_at("lock")
    program.ask("$worker.stop; nil")
    release("lock")
    await_thread_end(program)
    expect(records).to be_empty
  end

  it "does not write to a file that the program opened after closing all descriptors" do
    skip "the thread shares the program's descriptors here" unless private_descriptors?
    program = hold_after_recording("write")
    program.ask(<<~'RUBY'.tr("\n", ";"))
      unknown = Dir["/proc/self/fd/*"].select { (File.readlink(_1) rescue "").end_with?(".record") }
      unknown.each { IO.for_fd(File.basename(_1).to_i).close }
      $files = Array.new(8) { File.open("own-#{_1}", "w") }
    RUBY
    hold("scan")
    release("write")
    await_held("scan")
    expect(program.ask("$files.map(&:size)")).to all(eq(0))
  end

  it "does not call a process idle whose request began while the record was being marked as idle" do
    program = start_held_at("idle")
    start_request(program)
    hold("scan")
    release("idle")
    await_held("scan")
    kill(program.pid)
    expect(deaths).to match([/\AProcess #{program.pid} died at [-\d: ]+\. Its RSS/])
  end

  it "gives the number of other requests as a lower bound, since the newest are missing" do
    program = hold_after_recording("scan")
    start_request(program)
    release("scan")
    await_record(program.pid, /other request/)
    hold("write")
    await_held("write")
    start_request(program)
    kill(program.pid)
    expect(deaths).to match([include("At least 1 other request was in flight.")])
  end

  it "does not make Ruby report a bug if a frame's code is collected while it is being named" do
    program = start_worker
    program.ask('$busy = Thread.new { request("R") { eval("$began = true until $done") } }; nil')
    program.await("$began")
    await_record(program.pid, /into `R`/)
    hold("name")
    await_held("name")
    program.ask("$done = true; $busy.join; $worker.stop; $busy = $worker = nil; 3.times { GC.start }")
    release("name")
    await_thread_end(program)
    expect(program_log).to eq("")
  end

  def private_descriptors?
    Gem::Version.new(Etc.uname[:release][/\d+\.\d+/]) >= Gem::Version.new("5.9") &&
      File.read("/proc/self/status").match?(/^Seccomp:\s+0/) && !ENV["PROFILER_SANITIZE"]
  end
end
