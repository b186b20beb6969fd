# frozen_string_literal: true

require "etc"

# Attachable programs, with their sockets in the example's own directory.
module AttachablePrograms
  # A program that evaluates each line of its input, and prints the value.
  class Program
    LOOP = <<~RUBY
      def idle = $stdin.gets
      while (line = idle)
        puts JSON.generate([eval(line, TOPLEVEL_BINDING)])
      end
    RUBY

    attr_reader :pipe

    def initialize(command, code, env, **options)
      @pipe = IO.popen(env, [*command, "-rjson", "-e", "#{WorkerHelpers::PRELUDE}#{code}\n#{LOOP}"], "r+", **options)
    end

    def pid = pipe.pid
    def tell(code) = pipe.puts(code)
    def answer = JSON.parse(pipe.gets || raise("the program has ended")).first

    def ask(code)
      tell(code)
      answer
    end

    def await(condition) = ask("wait_for { #{condition} }")
  end

  # Under /tmp, since a socket's path can have only about 100 bytes.
  def sockets = @sockets ||= Dir.mktmpdir("sockets", "/tmp")
  def socket_path(...) = AttachClient.socket_path(sockets, ...)
  def client_of(program) = AttachClient.new(sockets, program.pid)
  def programs = @programs ||= []
  def program_log = File.read(path("program.log"))
  def nobody = Etc.getpwnam("nobody").uid

  def start_program(code = "", library: "profiler/attachable", env: {}, flags: [])
    command = [ruby, *flags, "-I", WorkerHelpers::LIB, "-r", library]
    programs << Program.new(command, code, env, chdir: directory, pgroup: true, err: [path("program.log"), "a"])
    programs.last.tap { |program| program.ask("nil") }
  end

  # Runs `profiler attach` until the block returns, then presses Ctrl-C. Gives what it printed, and its status.
  def attached_to(pid, *options)
    in_background("attach", pid.to_s, *options) do |_input, output, waiter|
      announcement = output.gets
      expect(announcement).to start_with("profiler: profiling")
      yield output, waiter.pid
      Process.kill("INT", waiter.pid)
      [announcement + output.read, waiter.value]
    end
  end

  # It has asked for a window that does not fit into the socket's buffer.
  def client_that_stopped_reading(program)
    client_of(program).start("interval_ms=0.2").tap do |client|
      program.ask("def noise = %w[a b c d].to_h { [_1, Random.bytes(500).unpack1('H*')] }")
      program.ask("300.times { Profiler.with_labels(noise) { burn(0.001) } }")
      client.socket.write(".")
      client.socket.wait_readable
    end
  end

  def written(name = "profile.pb.gz") = Profiler::Profile.load(path(name))
  def samples_in(profile, name) = profile.samples.select { |sample| sample.frames.any? { _1.name.end_with?(name) } }
  def one_line(*parts) = a_string_matching(/\Aprofiler: .*#{parts.map { Regexp.escape(_1) }.join(".*")}.*\n\z/)
end

RSpec.shared_context "with attachable programs" do
  include_context "with the command line"
  include AttachablePrograms

  around do |example|
    previous = ENV.to_h
    ENV["PROFILER_SOCKET_DIRECTORY"] = sockets
    Timeout.timeout(120) { example.run }
  ensure
    ENV.replace(previous)
    programs.each do |program|
      Process.kill("KILL", -program.pid)
      program.pipe.close
    end
    FileUtils.remove_entry(sockets)
  end
end
