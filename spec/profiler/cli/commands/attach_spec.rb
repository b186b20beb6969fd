# frozen_string_literal: true

require "net/http"
require "pty"

RSpec.describe "profiler attach" do
  include_context "with attachable programs"

  def cpu_in(profile, name) = samples_in(profile, name).sum { |sample| sample.values[:cpu] } / 1e9

  # The method returns the CPU seconds that it used.
  def render_source = "def render(from = cpu) = burn(0.3) || (cpu - from)"

  it "profiles until Ctrl-C, with the process's own CPU time and labels, and then leaves it alone" do
    program = start_program("def earlier = burn(0.1)\n#{render_source}\nearlier")
    rendered = nil
    output, status = attached_to(program.pid, "--interval-ms", "1") do
      rendered = program.ask('Profiler.with_labels(tenant: "acme") { render }')
    end
    expect([status.exitstatus, output]).to match([0, include("until Ctrl-C", "Object#burn", "wrote profile.pb.gz")])
    expect(cpu_in(written, "#render")).to be_within(0.045).of(rendered)
    expect(samples_in(written, "#earlier")).to be_empty
    expect(samples_in(written, "#render").map(&:labels)).to all(include("tenant" => "acme", "pid" => program.pid))
    expect([program.ask("Profiler.running?"), program_log]).to eq([false, ""])
  end

  [[], %w[--retained --heap]].each do |options|
    it "writes the profile if Ctrl-C comes the moment that it is offered, with #{options}" do
      skip "this Ruby refuses an allocation hook" if options.any? && RUBY_VERSION.match?(/\A3\.2\.[0-2]\z/)

      write_file("ctrl_c.rb", <<~RUBY)
        def $stderr.write(text) = super.tap { Process.kill("INT", $$) if text.include?("until Ctrl-C") }
      RUBY
      _, err, status = profiler("attach", start_program("nil").pid.to_s, *options, env: { "RUBYOPT" => "-r./ctrl_c" })
      expect([status.exitstatus, err]).to match([0, include("wrote profile.pb.gz")])
    end
  end

  it "takes a time, and run's session and output options" do
    program = start_program("Thread.new { sleep }")
    _, err, status = profiler_here("attach", "-q", program.pid.to_s, "--seconds", "200ms", "--time-mode", "wall",
                                   "--interval-ms", "2.5", "--threads", "current", "-o", "a.pb.gz", "-o", "a.html")
    expect([err, status, File.read(path("a.html"), 15)]).to match(["", 0, /doctype/i])
    expect(written("a.pb.gz")).to have_attributes(
      period_ns: 2_500_000, duration_ns: be >= ms(200),
      totals: match(samples: be_positive, wall: be >= ms(190), delay: Integer, rss_growth: Integer),
      threads: [have_attributes(name: "main")]
    )
  end

  it "works beside a worker and another client, each of which sees all the work" do
    env = { "PROFILER_ATTACHABLE" => "yes", "PROFILER_DIRECTORY" => path("profiles"), "PROFILER_INTERVAL_MS" => "1" }
    program = start_program(render_source, library: "profiler/auto", env:)
    other = client_of(program).start
    rendered = nil
    attached_to(program.pid) { rendered = program.ask("render") }
    others = Profiler::Profile.parse(other.stop)
    expect(program.ask("Profiler::Auto.worker.running?.tap { Profiler::Auto.worker.stop }")).to be(true)
    expect([written, others, written(Dir.glob("profiles/*", base: directory).first)].map { cpu_in(_1, "#render") })
      .to all(be_within(0.045).of(rendered))
  end

  it "takes children, grandchildren and later ones into one profile, though the parent is not attachable" do
    parent = start_program(<<~RUBY, library: "profiler")
      def child(&) = IO.popen("-", "r+") || (require("profiler/attachable"); puts; yield; sleep)
      def sampled = (wait_for { Profiler.running? }; burn(0.05); puts)
      $first = child { fork { sampled; sleep }; sampled }.tap(&:gets)
      wait_for { Dir.glob(#{File.join(sockets, "*/*").dump}).size == 2 }
    RUBY
    stranger = start_program
    pids = nil
    attached_to(parent.pid, "--children") do
      parent.ask("2.times { $first.gets }")
      pids = parent.ask("late = child { sampled }; 2.times { late.gets }; [$first.pid, late.pid]")
    end
    seen = samples_in(written, "#sampled").map { |sample| sample.labels["pid"] }.uniq
    expect(seen).to have_attributes(size: 3).and include(*pids)
    expect(written.threads.map(&:pid)).not_to include(stranger.pid, parent.pid)
  end

  describe "--snapshot" do
    def blocks_of(program) = output_of("attach", program.pid.to_s, "--snapshot").split("\n\n").drop(1)

    it "shows the stack, state and labels of every thread, and those that are alike once" do
      program = start_program(<<~'RUBY')
        def spin = (nil while true)
        def wait_for_mail(queue) = queue.pop
        def named(name, &) = Thread.new(&).tap { _1.name = name }
        lock = Mutex.new.lock
        queue = Queue.new
        waiters = Array.new(3) { |number| named("pool #{number}") { wait_for_mail(queue) } }
        waiters << named("stuck\e[2J") { Profiler.with_trace(endpoint: "Orders#index") { lock.lock } }
        wait_for { waiters.all?(&:stop?) }
        def get_busy = 2.times { |number| named("busy #{number}") { spin } } && Thread.stop
      RUBY
      program.tell("get_busy")
      # The program cannot announce this state, because writing would take a thread out of it.
      nil until blocks_of(program).join("\n").match?(/busy 0, busy 1\n(  .*\n)*.*#spin(.*\n)*.*: main\n.*\n.*stop/)
      expect(blocks_of(program)).to match(
        [/\A2 threads running or waiting for the GVL: busy 0, busy 1\n.*Object#spin +-e:\d+/m,
         /\A1 thread blocked: main\n  holds what 1 thread waits for\n/,
         /\A1 thread blocked: stuck\\e\[2J\n  trace endpoint: Orders#index\n  waits for a lock, held by main\n/,
         /\A3 threads blocked: pool 0, pool 1, pool 2\n    Thread::Queue#pop.*\n    Object#wait_for_mail +-e:\d+/]
      )
      expect(Dir.children(directory)).to eq(["program.log"])
    end

    it "shows a thread that has finished a system call as waiting for the GVL, and idle threads last" do
      program = start_program(<<~RUBY)
        Thread.new { Thread.current.name = "a sleeper"; sleep }
        Thread.new { Thread.current.name = "victim"; loop { File.file?("/") } }
        def hog = (Thread.current.name = "hog"; wait_for { Thread.main.stop? }; puts [1].to_json; nil while true)
      RUBY
      program.ask("Thread.new { hog } && Thread.stop")
      blocks = blocks_of(program)
      expect(blocks).to include(/GVL: victim\n.*File.file\?/)
      expect(blocks.last).to start_with("1 thread blocked: a sleeper")
    end

    it "shows a thread that works without the GVL as running", if: ENV["PROFILER_PORTABLE"] != "1" do
      program = start_program(<<~RUBY)
        require "zlib"
        noise = Array.new(50_000) { %w[a b].sample }.join * 400
        thread = Thread.new { Thread.current.name = "zipper"; Zlib::Deflate.deflate(noise, 9) }
        wait_for { thread.status == "sleep" }
      RUBY
      expect(blocks_of(program).first).to match(/\A1 thread running or .*: zipper\n    Zlib::Deflate.deflate/)
    end

    [true, false].each do |exact|
      it "shows where each thread is now, beside a session with exact: #{exact} that saw it elsewhere" do
        program = start_program(<<~RUBY)
          Profiler.start(exact: #{exact})
          def first = $queue.pop
          def second = $queue.pop
          $queue = Queue.new
          Thread.new { loop { first; second } }.name = "mover"
          8.times { Thread.new { loop { sleep 0.001 } }.name = "napper" }
          def move = $queue.push(1) && wait_for { $queue.empty? && $queue.num_waiting == 1 }
        RUBY
        (%w[second first] * 4).each do |place|
          program.ask("move")
          blocks = blocks_of(program)
          expect(blocks.sum(&:to_i)).to eq(10)
          next expect(blocks).to all(include("Its stack is not known")) if !exact && RUBY_VERSION < "3.3"

          expect(blocks).to include(/: mover\n.*\n.*#{place} /).and all(include("<main>"))
        end
      end
    end

    it "reaches a process in which every thread is deadlocked" do
      program = start_program("Thread.ignore_deadlock = true\ndef hang = Queue.new.pop")
      program.tell("Thread.new { wait_for { Thread.main.stop? }; puts [1].to_json }; hang")
      program.answer
      expect(Array.new(5) { blocks_of(program) }).to all(include(/\A1 thread blocked: main\n.*Object#hang/m))
    end

    it "shows the threads of other Ractors", if: RUBY_VERSION >= "3.3" do
      program = start_program("def nap = sleep\nRactor.new { nap }", flags: ["-W:no-experimental"])
      nil until (block = blocks_of(program).first).include?("#nap")
      expect(block).to match(/\A1 thread in another Ractor: Ractor \d+\n    Kernel#sleep\n/)
    end

    it "counts the fibers that wait at each place", :tools do
      program = start_program(<<~RUBY)
        #{BundledGems.activate("async")}require "async"
        def poll = sleep(100)
        def fetch = sleep(100)
        parked = Queue.new
        Thread.new do
          Async do |task|
            40.times { task.async { poll } }
            task.async { Profiler.with_labels(tenant: "acme") { fetch } }
            parked << true
          end
        end.name = "reactor"
        parked.pop
      RUBY
      expect(blocks_of(program)).to include(/\A40 fibers waiting, on reactor\n.*Object#poll/m,
                                            /\A1 fiber waiting, on reactor\n  tenant: acme\n.*Object#fetch/m)
    end
  end

  describe "live" do
    let(:program) { start_program("def spin = loop { burn(0.01) }\nThread.new { spin }.name = 'spinner'") }

    it "serves the viewer, and tells it that the program runs on" do
      last = nil
      attached_to(program.pid, "--serve") do |output|
        url = URI(output.gets[/http:\S+/])
        last = TCPSocket.new(url.host, url.port)
        last.write("GET #{url.path}last.json HTTP/1.1\r\nHost: #{url.host}\r\n\r\n")
        expect(Net::HTTP.start(url.host, url.port, nil) { _1.get("#{url.path}data.json").body }).to include("#spin")
      end
      expect(last.read.tap { last.close }).to include('"detached"', "(pid #{program.pid})")
      expect(written).to be_timeline
    end

    it "draws a table on a screen of its own, and gives the terminal back" do
      screen = +""
      PTY.spawn({ "TERM" => "xterm" }, *executable, "attach", program.pid.to_s, "--top",
                chdir: directory) do |output, input, pid|
        screen << output.readpartial(4096) until screen.match?(/Self CPU.*#burn/m)
        input.write("\C-c")
        screen << output.readpartial(4096) until screen.include?("wrote")
        Process.wait(pid)
      end
      expect(screen.b).to match(/\e\[\?1049h.*CPU [\d.]+% in the last.*spinner.*Self CPU.*\e\[\?1049l.*wrote/m)
    end
  end

  {
    %w[attach] => "name one process", %w[attach 1 2] => "name one process", %w[attach 0] => "name one process",
    %w[attach puma] => "name one process", %w[attach 5 -s soon] => "a time such as",
    %w[attach 5 --top --serve] => "choose one", %w[attach 5 --snapshot -o x.pb.gz] => "takes no",
    %w[attach 5 --max-depth 1] => "max_depth must be", %w[attach 5 --top -o -] => "standard output",
    %w[ps 5] => "no arguments"
  }.each do |arguments, cause|
    it "refuses `#{arguments.join(" ")}` in one line, with status 2" do
      expect(profiler_here(*arguments)).to match(["", one_line(cause), 2])
    end
  end
end
