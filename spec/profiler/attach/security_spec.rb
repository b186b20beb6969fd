# frozen_string_literal: true

RSpec.describe "The socket of an attachable process" do
  include_context "with attachable programs"

  let(:own_directory) { File.dirname(socket_path(0)) }

  def expect_refusal(cause)
    pid = start_program.pid
    expect(program_log).to match(one_line("not attachable: #{own_directory} #{cause}"))
    expect(profiler_here("attach", pid.to_s)).to match(["", one_line("not attachable", cause), 1])
    expect(Dir.glob("**/*.sock", base: sockets) + Dir.glob("**/*.sock", base: directory)).to be_empty
  end

  it "is in a directory that only its user can enter, whatever the umask" do
    program = start_program('File.umask(0); require "profiler/attachable"', library: "profiler")
    expect(File.stat(own_directory).mode & 0o7777).to eq(0o700)
    expect(Dir.children(own_directory)).to eq(["#{program.pid}.sock"])
  end

  it "is not made in a directory that others can write to" do
    Dir.mkdir(own_directory)
    File.chmod(0o720, own_directory)
    expect_refusal("is open to other users")
  end

  it "is not made through a link to a directory" do
    Dir.mkdir(path("elsewhere"), 0o700)
    File.symlink(path("elsewhere"), own_directory)
    expect_refusal("is a symbolic link")
  end

  it "is not made through a link of its own name" do
    Dir.mkdir(own_directory, 0o700)
    program = start_program(library: "profiler")
    File.symlink(path("victim"), socket_path(program.pid))
    program.ask('require "profiler/attachable"')
    expect([program_log, File.exist?(path("victim"))]).to match([one_line("not attachable"), false])
  end

  it "is not made where the path would be too long, or the parent directory is missing" do
    [FileUtils.mkdir(File.join(sockets, "x" * 110)).first, path("missing")].each do |parent|
      expect(start_program(env: { "PROFILER_SOCKET_DIRECTORY" => parent }).ask("Thread.list.size")).to eq(1)
    end
    expect(program_log.lines).to match([one_line("not attachable", "too long"), one_line("not attachable", "No such")])
  end

  it "is not made unless it is asked for" do
    [["profiler/auto", nil], ["profiler/attachable", "off"], ["profiler/attachable", "nope"]].each do |library, value|
      start_program(library:, env: { "PROFILER_ATTACHABLE" => value, "PROFILER_ENABLED" => "false" })
    end
    expect([Dir.children(sockets), program_log]).to match([[], one_line('PROFILER_ATTACHABLE="nope"')])
  end

  it "takes nothing but valid session options" do
    program = start_program
    {
      "profile out=#{path("written")}" => "out=#{path("written")}: no such option", "profile lenient=true" => "no such",
      "eval exit" => "must begin with", "" => "must begin with", "profile interval_ms=0.001" => "from 0.1 to 1000",
      "profile max_depth=1e9" => "whole number", "profile time_mode=\xFF" => "time_mode must be",
      "profile threads=main" => "threads must be", "profile #{"gc=true " * 200}" => "no request that long"
    }.each do |request, cause|
      client = client_of(program)
      expect([client.ask("#{request}\n"), client.read]).to match([["error", include(cause)], nil])
    end
    expect([program.ask("Profiler.running?"), Dir.children(directory), program_log]).to eq([false, ["program.log"], ""])
  end

  it "serves eight clients at once, and still answers `profiler ps`" do
    program = start_program
    clients = Array.new(8) { client_of(program).start }
    expect(profiler_here("attach", program.pid.to_s)).to match(["", one_line("has too many clients"), 1])
    expect(output_of("ps")).to include(RUBY_VERSION)
    clients.first.stop
    expect(client_of(program).start.stop).not_to be_empty
  end

  it "takes 50 connections a second, and gives each 10 windows a second" do
    program = start_program
    seconds = lambda do |&work|
      from = Process.clock_gettime(Process::CLOCK_MONOTONIC)
      6.times(&work)
      Process.clock_gettime(Process::CLOCK_MONOTONIC) - from
    end
    expect(seconds.call { client_of(program).socket.close }).to be >= 0.1
    client = client_of(program).start
    expect(seconds.call { expect(client.ask(".").first).to eq("window") }).to be >= 0.5
  end

  context "with a second user" do
    before do
      skip "only root can start a process as another user" unless Process.euid.zero?
      File.chmod(0o1777, sockets)
    end

    # Code is loaded first, since that user may be unable to read the checkout.
    def profiler_as_nobody(*arguments)
      code = "Process::UID.change_privilege(#{nobody}); exit Profiler.const_get(:CLI).new.call(ARGV)"
      out, err, status = Open3.capture3(ruby, "-I", WorkerHelpers::LIB, "-rprofiler/cli/cli", "-e", code, *arguments,
                                        chdir: sockets)
      [out, err, status.exitstatus]
    end

    it "is for that user and root" do
      parent = start_program("Process::UID.change_privilege(#{nobody})")
      child = parent.ask("IO.popen('-').then { |pipe| pipe ? pipe.gets && pipe.pid : (puts; sleep) }")
      expect(File.stat(socket_path(child, nobody)).uid).to eq(nobody)
      expect(profiler_as_nobody("attach", child.to_s, "--snapshot")).to match([include("Kernel#sleep"), "", 0])
      expect(output_of("attach", child.to_s, "--snapshot")).to include("Kernel#sleep")
    end

    it "is hidden from another user, who is told why" do
      pid = start_program.pid
      expect(profiler_as_nobody("ps")).to match(["", one_line("no process is attachable"), 0])
      expect(profiler_as_nobody("attach", pid.to_s)).to match(["", one_line("belongs to another user", "root"), 1])
    end

    it "refuses another user by credentials, even if the modes let that user in" do
      pid = start_program.pid
      File.chmod(0o777, own_directory, socket_path(pid))
      code = "Process::UID.change_privilege(#{nobody}); print UNIXSocket.new(ARGV[0]).read"
      expect(Open3.capture2(ruby, "-rsocket", "-e", code, socket_path(pid)).first)
        .to eq("error 23\nbelongs to another user")
    end

    it "is not made in a directory that another user owns" do
      Dir.mkdir(own_directory, 0o700)
      File.chown(nobody, nil, own_directory)
      expect_refusal("belongs to another user")
    end
  end
end
