# frozen_string_literal: true

RSpec.describe "the first screen of a report" do
  include_context "with built profiles"

  context "with a server" do
    let(:server) { %w[Logger#call Router#call Server#serve].map { gem_frame(_1, "server") } }
    let(:orders) { { "trace endpoint" => "Orders#index" } }
    let(:query) { [gem_frame("Database#run", "database"), "Orders#index app/orders.rb:4", *server] }

    before do
      record do
        money = ["String#gsub", gem_frame("Money.format", "money")]
        spend(600, "running", [*money, "Orders#index app/orders.rb:3", *server], thread: 2, **orders)
        spend(200, "gc", ["(garbage collection)", "Orders#index app/orders.rb:3", *server], thread: 2, **orders)
        spend(100, "blocked", query, thread: 2, statement: "SELECT ?", **orders)
        spend(900, "blocked", ["Thread::Queue#pop", "Orders#index app/orders.rb:5", *server],
              thread: 2, "slow request duration_ns" => ms(1000), **orders)
        spend(200, "waiting for gvl", query, thread: 2, **orders)
        (2..4).each { spend(9000, "blocked", ["Thread::Queue#pop", gem_frame("Pool#work", "server")], thread: _1) }
        spend(9000, "blocked", ["Thread#join", "<main> bin/server:3"])
        { 10 => 98, 20 => 1, 1000 => 1 }.each do |time, requests|
          count(requests:, "request duration_ns" => ms(time), **orders)
        end
        count(query, queries: 2000, statement: "SELECT ?", **orders)
        count(query, queries: 2000, statement: "INSERT ?", **orders)
      end
    end

    it "leads with the application's lines and the library calls that they spend their time in" do
      lines = report[:application].transform_values { places(_1) }
      expect(lines).to include(cpu: [["app/orders.rb:3", 800, "Money.format"]],
                               waiting: [["app/orders.rb:5", 900, "Thread::Queue#pop"],
                                         ["app/orders.rb:4", 100, "Database#run"]])
      expect(text[/Your code, by CPU.*\n.*\n.*/]).to include("CPU of 800 ms", "800 ms 100.0% app/orders.rb:3")
    end

    it "ranks the sections by what they explain" do
      expect(text[/.*^Hottest methods, by self/m].scan(/(?<=\n\n)\w+ ?\w*,? ?\w* ?\w*/).first(3))
        .to eq ["Queries", "Requests and jobs ", "Your code, by CPU"]
    end

    it "folds the waits for work, but not the same wait in a request" do
      expect(report[:idle]).to include(threads: 4, wall_ns: ms(36_000))
      expect(text).to include("waiting for work: 36.00 s in 4 threads", "3 idle threads: pool (2), main",
                              "900 ms 45.0% Thread::Queue#pop")
      expect([text("--idle"), text("--thread", "3")]).to all(include("Pool#work"))
      expect(text).not_to include("Pool#work")
      expect(report[:totals]).to include(wall: ms(38_000))
    end

    it "puts a chain of callers in one row" do
      expect(text[/by total.*?\n\n/m].lines.grep(/100.0%.*100.0%/))
        .to match [/Orders#index app.orders.rb:1 \+3/]
    end

    it "says what matters in sentences" do
      expect(report[:notes]).to match [
        "N+1: Orders#index runs one query 20 times a request from app/orders.rb:4.",
        "Garbage collection takes 25% of the 800 ms of CPU time; app/orders.rb:3 sets off 100% of that.", /GVL for 10%/
      ]
    end

    it "gives each endpoint's count, percentiles and mean, and its slowest request" do
      mean = { cpu_ns: ms(6), gc_ns: ms(2), gvl_wait_ns: ms(2), cpu_wait_ns: 0, blocked_ns: ms(10) }
      expect(report[:requests]).to eq [{ endpoint: "Orders#index", count: 100, p50_ns: ms(10), p99_ns: ms(20),
                                         mean_ns: ms(20), queries: 40.0, calls: nil, errors: 0, queue_ns: nil,
                                         rss_growth_bytes: 0, mean: }]
      expect(text).to include("1.00 s 900 ms Orders#index app/orders.rb:5 (900 ms) a queue")
    end

    it "counts and times each statement, and calls only a repeated read an N+1" do
      expect(report[:queries].map { _1.values_at(:statement, :line, :count, :time_ns, :n_plus_one) })
        .to eq [["SELECT ?", 4, 2000, ms(100), true], ["INSERT ?", 4, 2000, 0, false]]
    end

    it "keeps counts out of a profile's samples" do
      profile = Profiler::Profile.load(path("p.pb.gz"))
      expect(profile.samples.map { _1.values.values_at(:requests, :queries) }.uniq).to eq [[0, 0]]
      expect([profile.requests.sum { _1.values[:requests] }, profile.queries.map { _1.labels["statement"] }])
        .to eq [100, ["SELECT ?", "INSERT ?"]]
    end

    it "lists the values of a label that matches nothing" do
      expect(profiler_here("report", "p.pb.gz", "--label", "trace endpoint=Orders")[1])
        .to include("no sample has trace endpoint=Orders; its values here: Orders#index")
      expect(profiler_here("report", "p.pb.gz", "--label", "route=/")[1]).to match(/labels here: .*trace endpoint/)
    end
  end

  it "keeps to one screen of 100 columns, and shows the other sections further down" do
    record do
      30.times do |at|
        labels = { "trace endpoint" => "#{"Admin::" * 20}Page#{at}#index", test: "語" * 90, statement: "SELECT " * 40 }
        frames = ["#{"Deep::" * 30}Thing#{at}#call /#{"folder/" * 30}thing.rb:#{at + 1}"]
        %w[running blocked gc].each { spend(100, _1, frames, **labels, "slow request duration_ns" => ms(300)) }
        count(requests: 1, "request duration_ns" => ms(300), **labels)
        count(frames, queries: 1, **labels)
      end
    end
    whole = output_of("report", "p.pb.gz")
    expect(whole.lines.map { _1.chomp.size + _1.count("語") }.max).to be <= 100
    expect(whole[/.*(?=\nHottest methods, by self)/m].lines.size).to be_between(30, 40)
    expect(whole).to include("Thing0#call", "thing.rb:1", "Slowest requests", "Slowest tests", "Queries", "by CPU time")
  end

  it "says how much of a slow request its window did not see" do
    record { spend(100, "blocked", ["wait a.rb:1"], "trace endpoint" => "a", "slow request duration_ns" => ms(900)) }
    expect(text).to include("Took Blocked Unseen", "900 ms 100 ms 800 ms a")
  end

  it "sees nothing unseen in a session's only window, or because of a filter" do
    slow = { "trace endpoint" => "a", "slow request duration_ns" => ms(900) }
    record(comments: ["#profiler window first"]) { spend(100, "blocked", ["wait a.rb:1"], **slow) }
    expect(text).not_to include("Unseen")
    record { { "blocked" => 100, "running" => 800 }.each { |state, time| spend(time, state, ["a a.rb:1"], **slow) } }
    expect(text("--state", "blocked")).to include("Took CPU Blocked Endpoint", "900 ms 800 ms 100 ms a")
  end

  it "says where a request mostly was only if most of it was there" do
    record do
      slow = { "trace endpoint" => "a", "slow request duration_ns" => ms(1060) }
      spend(14, "running", ["show a.rb:1"], **slow)
      spend(1046, "blocked", ["IO#read", gem_frame("Session#load", "session")], **slow)
    end
    expect(text[/^Slowest requests.*?\n\n/m]).to end_with "1.06 s 14 ms 1.05 s a\n\n"
  end

  it "keeps a server's boot apart once there are requests" do
    loaded = ["Kernel#require_relative", "<main> config.ru:1", gem_frame("Server#start", "server")]
    boot = -> { spend(3000, "running", ["<top (required)> config/environment.rb:5", *loaded]) }
    record(&boot)
    expect(report).not_to have_key(:boot)
    record do
      boot.call
      spend(100, "running", ["Orders#index app/orders.rb:3"], thread: 2, "trace endpoint" => "a")
      count(requests: 1, "trace endpoint" => "a", "request duration_ns" => ms(100))
    end
    expect([places(report[:application][:cpu]),
            report[:boot][:cpu_ns]]).to eq [[["app/orders.rb:3", 100, nil]], ms(3000)]
    expect(text).to include("Left out as boot: CPU 3.00 s", "100 ms 100.0% 100 ms 100.0% Orders#index")
    expect(places(report("--boot")[:application][:cpu]).first).to eq ["config/environment.rb:5", 3000, nil]
  end

  it "leads with RSS growth only where a line after the boot has much of it" do
    first = [10, 100].map do |mebibytes|
      memory = "#memory pid=1 session=1 time=1,1000000000 rss=#{20 << 20},#{400 << 20} peak=#{400 << 20}"
      write_profile("p.pb.gz", sample_types: %i[cpu wall rss_growth requests], comments: [memory]) do |builder|
        builder.sample(["<top (required)> boot.rb:5", "Kernel#require"], rss_growth: 280 << 20,
                                                                         labels: { "thread name" => "main" })
        builder.sample(["show a.rb:3"], cpu: ms(90), wall: ms(90), labels: { "trace endpoint" => "a" })
        builder.sample(["idle a.rb:9"], wall: ms(30), labels: { "state" => "blocked" })
        builder.sample(["show a.rb:3"], rss_growth: mebibytes << 20, labels: { "trace endpoint" => "a" })
        builder.sample([], requests: 1, labels: { "trace endpoint" => "a", "request duration_ns" => ms(90) })
      end
      text[/^Your code, by \w+/]
    end
    expect([first, report[:memory][:rss_growth].map { _1[:file] }])
      .to eq [["Your code, by CPU", "Your code, by RSS"], ["a.rb"]]
  end

  it "does not take a command's own work for boot, though a loader runs it" do
    command = ["<top (required)> tool.rb:2", "Kernel#load", "<main> start.rb:1"]
    record do
      spend(300, "running", ["Import#prepare import.rb:3", *command])
      spend(100, "running", ["Job#perform job.rb:3", *command], "trace endpoint" => "Job")
      count(requests: 1, "trace endpoint" => "Job", "request duration_ns" => ms(100))
    end
    expect(report).not_to have_key(:boot)
  end

  it "does not take a server's own work for boot, though its requests run on other threads" do
    command = [gem_frame("<top (required)>", "server"), "Kernel#load", "<main> start.rb:1"]
    record do
      spend(200, "running", ["<top (required)> config/environment.rb:5", "Kernel#require", *command])
      spend(300, "running", [gem_frame("Server#check_workers", "server"), *command])
      spend(9000, "blocked", ["IO.select", gem_frame("Server#run", "server"), *command])
      spend(100, "running", ["Orders#index app/orders.rb:3"], thread: 2, "trace endpoint" => "a")
      count(requests: 1, "trace endpoint" => "a", "request duration_ns" => ms(100))
    end
    expect(report[:boot][:cpu_ns]).to eq ms(200)
  end

  it "takes a script for the application, and its sleep for no idle wait" do
    record { spend(500, "blocked", ["Kernel#sleep", "<main> bin/backup:3"]) }
    expect(report).to include(application: include(waiting: [include(file: "bin/backup", line: 3)]))
    expect(report).not_to have_key(:idle)
  end

  it "does not take a binstub for the application" do
    record { spend(500, "running", [gem_frame("Linter#run", "linter"), "Kernel#load", "<main> bin/linter:27"]) }
    expect(report[:application][:cpu]).to be_empty
  end

  it "shows the waits of 10,000 fibers apart from their thread's time" do
    record do
      spend(1000, "running", ["Chat#send app/chat.rb:2"], "trace endpoint" => "chat")
      spend(9_990_000, "waiting in a fiber", ["IO#wait_readable", gem_frame("Connection#read", "server")])
      spend(10_000, "waiting in a fiber", ["Kernel#sleep", "Chat#poll app/chat.rb:8"], "trace endpoint" => "chat")
    end
    expect(text).to start_with("CPU 1.00 s Wall 1.00 s Fiber wait 10000.00 s")
      .and include("waiting for work: 9,990 fibers", "10.00 s 10 app/chat.rb:8",
                   "1.00 s 100.0% 1.00 s 100.0% - Chat#send")
  end

  it "leaves out waits that are nothing beside the CPU time" do
    record do
      spend(2000, "running", ["<main> a.rb:1"])
      { 2 => 3, 3 => 20 }.each { |line, time| spend(time, "blocked", ["IO#read", "<main> a.rb:#{line}"]) }
    end
    expect(places(report[:application][:waiting])).to eq [["a.rb:3", 20, "IO#read"]]
  end

  it "splits by Ractor" do
    record { [2, 3].each { spend(100 * _1, "running", ["work a.rb:1"], thread: _1, "ractor id" => _1) } }
    expect(report("--by", "ractor id")[:groups].map { [_1[:name], _1[:totals][:cpu]] })
      .to eq [["ractor id = 3", ms(300)], ["ractor id = 2", ms(200)]]
  end

  it "charges a boot to the gems and files that it loads, and not to the loader" do
    loader = ["Kernel#require", gem_frame("Kernel#require", "zeitwerk")]
    pdf = [gem_frame("<top (required)>", "pdf"), *loader, "<main> boot.rb:1"]
    record do
      spend(100, "running", ["<main> boot.rb:2"])
      spend(200, "running", loader + pdf)
      spend(400, "running", [gem_frame("<top (required)>", "fonts"), *loader, *pdf])
    end
    groups = ->(key) { report("--by", key)[:groups].map { [_1[:name], _1[:totals][:cpu], _1[:with_callees][:cpu]] } }
    expect(groups["gem"])
      .to eq [["fonts", ms(400), ms(400)], ["pdf", ms(200), ms(600)], ["(application)", ms(100), ms(700)]]
    expect(groups["file"].last).to eq ["boot.rb", ms(100), ms(700)]
    expect(text("--by", "gem")).to match(/200 ms 28.6% 200 ms 28.6% 600 ms 600 ms pdf/)
  end

  it "names a gem's hottest method, and not the garbage collection that it sets off" do
    parse = [gem_frame("Yaml.parse", "yaml"), "<main> boot.rb:1"]
    record do
      spend(100, "running", parse)
      spend(300, "gc", ["(marking)", "(garbage collection)", *parse])
    end
    expect(text("--by", "gem")).to include "400 ms yaml Yaml.parse\n"
  end

  it "lists the slowest tests and what they share" do
    record do
      { "a" => 100, "b" => 300 }.each do |test, time|
        frames = ["Factory.user (block at line 2) test/factory.rb:2", "Factory.user test/factory.rb:2",
                  "test_#{test} test/user_test.rb:5", gem_frame("run", "minitest")]
        spend(time, "running", frames, test:, "test file" => "test/user_test.rb")
      end
    end
    expect(report[:tests].map { _1.values_at(:name, :file, :wall_ns) })
      .to eq [["b", "test/user_test.rb", ms(300)], ["a", "test/user_test.rb", ms(100)]]
    expect(report[:shared_by_tests]).to match [include(name: "Factory.user", tests: 2, value: ms(400))]
  end
end
