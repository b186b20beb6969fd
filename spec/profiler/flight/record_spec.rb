# frozen_string_literal: true

RSpec.describe "The flight record", if: ENV["PROFILER_PORTABLE"] != "1" do
  include_context "with flight records"

  it "names the request, the line and the C call that held the GVL, once the process is dead and not before" do
    program = start_worker
    program.ask('Thread.new { request("Stream") { sleep } }.then { |thread| Thread.pass until thread.stop? }')
    program.tell('request("ImportsController#create") { Importer.new.hash_password }')
    await_record(program.pid, /crypt/)
    expect(records.map { File.stat(_1).mode & 0o777 }).to eq([0o600])
    expect(profiler_here("report", "profiles")).to match(["", include("no profiles"), 1])

    kill(program.pid)
    expect(output_of("report", "profiles").tr("\n", " ")).to match(
      /\AProcess #{program.pid} died at \d\d:\d\d:\d\d, [\d.]+ s into `ImportsController#create`, at importer\.rb:2 in /
    ).and include("in `String#crypt`. At least 1 other request was in flight. Its RSS was ")
    output_of("report", "profiles", "-o", "profile.pb.gz")
    expect(samples_in(written, "String#crypt").sum { _1.values[:cpu] }).to be_positive
    slowest = json_of("report", "profiles", "--label", "user=7")[:slowest_requests]
    expect(slowest.map { _1.values_at(:endpoint, :unfinished) })
      .to eq([["Stream", true], ["ImportsController#create", true]])
  end

  it "does not blame a request that has ended" do
    program = start_worker
    program.tell('request("Ended") { Importer.new.wait }')
    await_record(program.pid, /Ended/)
    program.ask("the line that it waits for")
    kill_when(program.pid, /died while idle/)
    expect(deaths).to match([/\AProcess #{program.pid} died while idle, some time after [\d:]+\. Its RSS was/])
  end

  it "names a busy thread outside any request, and the line that grew the process" do
    program = start_worker
    program.tell('Thread.new { Thread.current.name = "miner"; Importer.new.hoard; burn(1000) }')
    kill_when(program.pid, /in thread miner.*grown from .* to 2\d\d\.\d MiB in the last \d+ s/)
    expect(deaths).to match([include("in thread miner", "mostly at importer.rb:4")])
  end

  it "wakes from idleness for a thread that works without the GVL" do
    program = start_worker
    program.ask('require "zlib"; $noise = Array.new(50_000) { %w[a b].sample }.join * 200; nil')
    await_record(program.pid, /while idle/)
    program.tell("Importer.new.compress($noise)")
    kill_when(program.pid, /died at .* in thread main.* in `Zlib::Deflate.deflate`/)
    expect(deaths).to match([include("Zlib::Deflate.deflate")])
  end

  it "follows fork, and tells a dead parent from its live child", :forks do
    program = start_worker
    await_record(program.pid)
    # The child keeps the GVL, or its worker would take the parent's record.
    child = program.ask('fork { request("Child") { Importer.new.hash_password } }')
    await_record(child, /Child.*crypt/)
    kill(program.pid)
    expect(deaths).to match([start_with("Process #{program.pid} died")])
    kill(child)
    expect(deaths).to include(a_string_starting_with("Process #{child} died").and(including("`Child`")))
  end

  ["exit", "exit!", "raise", 'exec("true")', "Process.kill(:TERM, $$); sleep", "$worker.stop; Process.kill(:KILL, $$)",
   "Process.daemon(true, true); exit"].each do |ending|
    it "leaves nothing behind after #{ending}" do
      program = start_worker
      await_record(program.pid)
      program.tell(ending)
      program.pipe.read
      expect(Dir.children(path("profiles")).grep_v(/\.pb\.gz\z/)).to be_empty
    end
  end

  it "comes back after a failed exec, a truncation or a removal" do
    program = start_worker
    program.ask('Thread.new { request("Long") { sleep } }; (exec("./missing") rescue nil)')
    await_record(program.pid, /Long/)
    File.truncate(records.first, 10)
    await { records.any? { File.size?(_1) == 266_240 } }
    File.rename(File.dirname(records.first), path("removed")) # in one step, since the program is writing there
    await_record(program.pid, /Long/)
    expect([deaths, program.ask("1 + 1"), program_log]).to eq([[], 2, ""])
  end

  it "says once that the disk is full, and does the program no harm" do
    program = start_worker("period: 0.05", exporter: "proc {}, flight_record: '.'")
    program.ask('require "logger"; require "stringio"; Profiler.logger = Logger.new($log = StringIO.new)')
    program.ask("$worker.stop; Process.setrlimit(:FSIZE, 100); $worker.start")
    program.await('$log.string.include?("flight record")')
    expect([program.ask("$log.string").lines, records]).to match([[include("File too large")], []])
  end

  describe "with another exporter" do
    def start_uploader = start_worker("flight_record: '.'", exporter: "->(profile) { ($sent ||= []) << profile }")

    it "is logged and exported once, by the next process of the application" do
      first = start_uploader
      first.tell('request("Hung") { Importer.new.wait }')
      await_record(first.pid, /Hung.*importer.rb:3/)
      kill(first.pid)
      start_worker("flight_record: '.'", exporter: "Class.new { def call(_) = nil }.new").ask("$worker.stop")
      expect(records(first.pid).size).to eq(1)

      sent = Array.new(2) { start_uploader }.flat_map do |program|
        program.ask("$worker.stop; $sent.flat_map(&:samples).map(&:labels)")
               .map { |labels| labels.values_at("pid", "trace endpoint", "user") }
      end
      expect([sent.select(&:first), records]).to eq([[[first.pid, "Hung", "7"]], []])
      expect(program_log).to match(one_line("Process #{first.pid} died at", "into `Hung`, at importer.rb:3"))
    end

    it "is deleted by another application only after a week" do
      young, old = [6, 8].map do |days|
        write_file(".profiler-records-#{Process.euid}/other-#{days}-0.record", "")
          .tap { File.utime(Time.now, Time.now - (days * 86_400), _1) }
      end
      program = start_uploader
      await { !File.exist?(old) }
      program.ask("$worker.stop")
      expect([records, program_log]).to eq([[young], ""])
    end

    # Each release of the GVL costs the worker a time slice here, so one for each file would take minutes.
    it "is looked for among many files and live records without holding up a busy program's windows" do
      start_uploader.then { await_record(_1.pid) }
      live = records.first
      3000.times { File.link(live, path("#{_1}.txt")) }
      1000.times { File.link(live, live.sub(/\h+\.record/, "#{_1}.record")) }
      program = start_worker("flight_record: '.', period: 0.5", exporter: "->(profile) { ($sent ||= []) << profile }")
      program.ask("Thread.new { loop { nil } }; $sent = []; nil")
      expect(program.ask("100.times.any? { sleep(0.2) && $sent.size >= 3 }")).to be(true)
    end
  end

  describe "that is damaged" do
    let(:whole) do
      program = start_worker
      program.tell('request("Hung") { Importer.new.wait }')
      await_record(program.pid, /Hung/)
      bytes = nil
      await { both_copies_whole?(bytes = File.binread(records.first)) }
      bytes.tap { kill(program.pid) }
    end

    def both_copies_whole?(bytes)
      [4096, 135_168].all? { |offset| Zlib.gunzip(bytes[offset + 4, bytes.unpack1("L", offset:)]) }
    rescue Zlib::Error
      false
    end

    it "falls back on its other copy, and is otherwise named and skipped" do
      spoil = ->(*offsets) { whole.dup.tap { |bytes| offsets.each { bytes[_1 + 30, 8] = "spoiled!" } } }
      [4096, 135_168].each { expect(deaths(write_file("a.record", spoil.call(_1)))).to match([include("died at")]) }

      write_window(0) { _1.sample(%w[work], cpu: ms(5)) }
      [spoil.call(4096, 135_168), whole[0, 5000], whole.sub("v1", "v2"), ""].each do |bytes|
        write_file("windows/.profiler-records-0/a.record", bytes)
        expect(profiler_here("report", "windows")).to match([include("work"), one_line("a.record: a damaged"), 0])
      end
    end

    # The pprof reader has its own fuzzer. This one corrupts the header, the lengths and the contents of the bodies.
    it "gives a report or an error, whatever its bytes" do
      random = Random.new(RSpec.configuration.seed)
      body = Zlib.gunzip(whole[4100, whole.unpack1("L", offset: 4096)])
      spoil = lambda { |bytes, within|
        bytes.dup.tap do |copy|
          3.times do
            copy.setbyte(random.rand(within), random.rand(256))
          end
        end
      }
      statuses = Array.new(ENV["PROFILER_HAZARDS"] == "long" ? 20_000 : 200) do |turn|
        packed = Zlib.gzip(turn.even? ? spoil.call(body, body.size) : body)
        bytes = (spoil.call(whole[0, 4096], 16..63) + [packed.size, packed].pack("La*")).ljust(whole.size, "\0")
        profiler_here("report", write_file("a.record", turn % 5 == 4 ? spoil.call(bytes, 4096..4200) : bytes)).last
      end
      expect(statuses.uniq).to contain_exactly(0, 1)
    end
  end

  it "tells `profiler run` of a killed child, whose earlier samples are kept", :forks do
    write_file("importer.rb", FlightRecords::APPLICATION)
    write_file("main.rb", <<~RUBY)
      require "zlib"
      require "./importer"
      #{WorkerHelpers::PRELUDE}
      def early_work = burn(0.1)
      spool = ENV.fetch("PROFILER_RUN_DIRECTORY")
      def saved?(glob, name, offset = 0)
        Dir[glob].any? { (Zlib::Inflate.new(31).inflate(File.binread(_1, nil, offset)) rescue "").include?(name) }
      end
      # The command takes the parts away as they come, so it is stopped until the child has saved what is expected.
      Process.kill(:STOP, Process.ppid)
      pid = fork { early_work; request("Job") { Importer.new.wait } }
      wait_for { saved?("\#{spool}/\#{pid}-*.part", "early_work") }
      wait_for { saved?("\#{spool}/.profiler-records-*/*-\#{pid}-*.record", "Importer#wait", 4100) }
      Process.kill(:KILL, pid)
      p Process.wait(pid)
      Process.kill(:CONT, Process.ppid)
    RUBY
    in_background("run", "--", ruby, "main.rb") do |_input, output, waiter|
      pid = output.gets.chomp
      expect(output.read.tr("\n", " ")).to include("Process #{pid} died at", "into `Job`, at importer.rb:3")
      waiter.join
    end
    expect(samples_in(written, "early_work").sum { _1.values[:cpu] }).to be > 0
  end
end
