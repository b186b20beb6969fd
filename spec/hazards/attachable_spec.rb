# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "An attachable process" do
  include Hazard

  let(:sockets) { Dir.mktmpdir("sockets", "/tmp") }

  after { FileUtils.remove_entry(sockets) }

  def attempt(script, env: {}, flags: [])
    super(<<~RUBY, env: { "PROFILER_SOCKET_DIRECTORY" => sockets, **env }, flags:)
      require #{File.expand_path("../support/attach_client", __dir__).dump}
      require "profiler/attachable"
      def attach(pid = $$) = AttachClient.new(#{sockets.dump}, pid).start("interval_ms=1 timeline=true")
      def listening = Dir.glob("*/*", base: #{sockets.dump}).map { File.basename(_1).to_i }
      def descriptors = Dir.glob("/proc/self/fd/*").select { File.socket?(_1) && File.readlink(_1).start_with?("socket:") }.map { File.basename(_1).to_i }

      # Yields until another process has attached so many times. It is no fork, so that sanitizers can run this.
      def while_attached(times)
        code = "\#{times}.times { AttachClient.new(*ARGV).start('interval_ms=1').stop }"
        library = $LOADED_FEATURES.grep(/attach_client/).first
        ruby = #{RbConfig.ruby.dump}
        client = Process.detach(spawn(ruby, "--disable-gems", "-r", library, "-e", code, #{sockets.dump}, $$.to_s))
        yield while client.alive?
        client.value.success? or raise "the client failed"
      end
      #{script}
    RUBY
  end

  it "never wakes and samples nothing, before and after a client" do
    expect(result_of(<<~RUBY)).to eq [[0, false]] * 2
      def switches
        ours = Dir.glob("/proc/self/task/*").select { File.read("\#{_1}/comm").start_with?("profiler") }
        raise "found \#{ours.size} threads" if ours.size < 2
        ours.to_h { [_1, File.read("\#{_1}/status").scan(/ctxt_switches:\\s+(\\d+)/).flatten.sum(&:to_i)] }
      end
      # Ruby keeps the native thread of one that has ended for three seconds, so only those that remain count.
      def since(before) = switches.sum { |task, count| count - before.fetch(task, 0) }
      def settled = wait_until { (before = switches; sleep 0.1; switches == before) rescue false }
      def idle = (settled; before = switches; burn(0.15); sleep(#{count(0.3, 10)}); [since(before), Profiler.running?])
      [idle, attach.stop && idle]
    RUBY
  end

  { "nobody has attached" => "", "a client has left" => "attach.stop", "a client is attached" => "$client = attach" }
    .each do |moment, setup|
    it "still has its deadlock reported when #{moment}" do
      outcome = attempt("#{setup}; Thread.new { Queue.new.pop }.join")
      expect([outcome.status.exitstatus, outcome.log]).to match [1, include("No live threads left. Deadlock?")]
    end
  end

  it "marks its thread for Puma, lets the program join it, and bears being woken" do
    expect(result_of(<<~RUBY)).to eq [[true], true]
      ours = (Thread.list - [Thread.current]).each(&:join).each(&:run)
      [ours.map { _1.thread_variable_get(:fork_safe) }, attach.stop.size.positive?]
    RUBY
  end

  { "kills" => "kill", "raises in" => "raise(Interrupt)" }.each do |verb, call|
    it "stops sampling and listening when the program #{verb} its thread" do
      outcome = survive(<<~RUBY)
        Thread.abort_on_exception = true
        client = attach
        Thread.list.find { _1.name == "profiler attach" }.#{call}
        wait_until { Thread.list.one? }
        [client.read, Profiler.running?, listening]
      RUBY
      expect([outcome.result, outcome.log.lines]).to match [[nil, false, []], [include("no longer attachable")]]
    end
  end

  it "ends with its own status, and removes its socket" do
    { "exit 3" => 3, "$client = attach; exit 4" => 4, "$client = attach; raise 'x'" => 1,
      "$client = attach; Process.kill(:TERM, $$); sleep" => nil, "at_exit { $client = attach }; 0" => 0 }
      .each do |script, status|
      expect([attempt(script).status.exitstatus, Dir.glob("*/*", base: sockets)]).to eq [status, []]
    end
  end

  it "hands over the last window before exec, and leaves the new program no socket or signal" do
    client = Thread.new do
      sleep 0.01 until (socket = Dir.glob("*/*", base: sockets).first) && File.exist?(path("ready"))
      AttachClient.new(sockets, File.basename(socket).to_i).start("interval_ms=0.1").read.first
    end
    survive(<<~RUBY)
      File.write("ready", "")
      wait_until { Profiler.running? }
      exec "sh", "-c", "for i in $(seq 30000); do :; done; ! ls -l /proc/$$/fd | grep socket:"
    RUBY
    expect(client.value).to eq "last"
  end

  it "gives each fork a socket of its own and none of the parent's, while clients come and go", :forks do
    expect(result_of(<<~RUBY)).to match [[0], true]
      endings = []
      while_attached(#{count(25, 2000)}) do
        endings << ending_of { exit(descriptors.one? && !Profiler.running? && attach.stop.size.positive?) }
      end
      [endings.uniq, listening == [$$]]
    RUBY
  end

  # Ruby 4.0 holds a lock of its scheduler across such a fork, and waking our thread needs that lock.
  it "forks beside another Ractor while clients come and go", :forks, if: RUBY_VERSION >= "4" do
    expect(result_of(<<~RUBY)).to be true
      Ractor.new { sleep }
      while_attached(#{count(60, 2000)}) { ending_of { exit!(0) } }
    RUBY
  end

  it "follows Process.daemon", :forks do
    expect(result_of(<<~RUBY)).to eq [true, true]
      reader, writer = IO.pipe
      first = fork { Process.daemon; writer.puts($$); sleep 30 }
      Process.wait(first)
      daemon = reader.gets.to_i
      [listening.include?(daemon), attach(daemon).stop.size.positive?].tap { Process.kill(:KILL, daemon) }
    RUBY
  end

  it "leaves alone a descriptor that the program has closed and reused", :forks do
    expect(result_of(<<~RUBY)).to eq [0, "for the program"]
      number = descriptors.first
      server = UNIXServer.new(File.join(#{sockets.dump}, "program"))
      reused = IO.for_fd(number).reopen(server)
      UNIXSocket.open(server.path) { _1.write("for the program") }
      # This wakes the listener, if it was already waiting on its old socket.
      UNIXSocket.new(AttachClient.socket_path(#{sockets.dump}, $$)) rescue nil
      wait_until { Dir.glob("/proc/self/task/*/comm").none? { (File.read(_1) rescue "").include?("profiler socket") } }
      [ending_of { exit(reused.stat.ino == server.stat.ino) }, server.accept.read]
    RUBY
  end

  it "loses no Thread#raise or kill in threads that yield the GVL to a client" do
    raised, caught = result_of(<<~RUBY)
      raised = caught = 0
      workers = Array.new(3) do
        Thread.handle_interrupt(RuntimeError => :never) do
          Thread.new do
            Thread.handle_interrupt(RuntimeError => :immediate) { nil while true }
          rescue RuntimeError
            caught += 1
            retry
          end.tap { _1.priority = -3 }
        end
      end
      while_attached(#{count(40, 2000)}) do
        victim = Thread.new { nil while true }.tap { _1.priority = -3 }
        raised += workers.each { _1.raise("x") }.size
        Thread.pass until caught == raised
        victim.kill.join
      end
      workers.each(&:kill).each(&:join)
      [raised, caught]
    RUBY
    note raised
    expect(caught).to eq(raised).and be_positive
  end

  { "native threads" => {}, "M:N threads" => { "RUBY_MN_THREADS" => "1" } }.each do |kind, env|
    it "loses no wake-up of #{kind} at locks and queues, under compaction", if: env.empty? || RUBY_VERSION >= "3.3" do
      expect(result_of(<<~RUBY, env:)).to eq [2000]
        totals = []
        while_attached(#{count(40, 2000)}) do
          lock, queue, total = Mutex.new, SizedQueue.new(2), 0
          takers = Array.new(3) { Thread.new { lock.synchronize { Thread.pass; total += 1 } while queue.pop } }
          2000.times { queue << true }
          queue.close
          takers.each(&:join)
          GC.compact
          totals << total
        end
        totals.uniq
      RUBY
    end
  end

  it "is reached while another Ractor is busy" do
    expect(result_of(<<~RUBY)).to be true
      Ractor.new { loop { Array.new(100, &:to_s) } }
      while_attached(#{count(15, 500)}) { burn(0.01) }
    RUBY
  end
end
