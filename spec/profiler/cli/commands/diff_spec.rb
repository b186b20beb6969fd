# frozen_string_literal: true

RSpec.describe "profiler diff" do
  include_context "with the command line"

  def write_times(name, release, times)
    write_profile(name) do |builder|
      times.each do |method, time|
        builder.sample(["#{method} /releases/#{release}/app.rb:#{release}"], samples: time / 9, cpu: ms(time),
                                                                             wall: ms(time))
      end
    end
  end

  def status(*arguments) = profiler_here("diff", *arguments).last

  before do
    write_times("before.pb.gz", 1, { parse: 900, render: 900, steady: 900, old: 450 })
    write_times("after.pb.gz", 2, { parse: 1800, render: 450, steady: 945, fresh: 585 })
  end

  it "shows what grew and what shrank, across releases, and marks noise" do
    lines = output_of("diff", "--metric", "cpu", "before.pb.gz", "after.pb.gz").lines.map { _1.split.join(" ") }
    expect(lines.take_while { !_1.start_with?("Lines") }.grep_v(/\ABefore|\A\z/)).to eq(
      ["CPU 3.15 s -> 3.78 s +630 ms (+20.0%)",
       "Grew, by self", "900 ms 1.80 s +900 ms +100.0% parse /releases/2/app.rb:1",
       "0 585 ms +585 ms new fresh /releases/2/app.rb:1",
       "900 ms 945 ms +45 ms +5.0% ~noise steady /releases/2/app.rb:1",
       "Shrank, by self", "450 ms 0 -450 ms gone old /releases/1/app.rb:1",
       "900 ms 450 ms -450 ms -50.0% render /releases/2/app.rb:1"]
    )
  end

  it "gives the same as JSON" do
    wall = json_of("diff", "before.pb.gz", "after.pb.gz")[:wall]
    expect(wall[:total]).to eq(before: ms(3150), after: ms(3780), change: ms(630), percent: 20.0, noise: false)
    expect(wall[:methods]).to include(include(name: "steady", noise: true), include(name: "parse", noise: false))
  end

  it "fails only when a total grew by more than --fail-above" do
    expect(profiler_here("diff", "--fail-above", "15%", "before.pb.gz", "after.pb.gz"))
      .to match([/Grew/, /CPU grew by 20.0%, above the limit of 15%/, 1])
    expect(status("--fail-above", "20", "before.pb.gz", "after.pb.gz")).to eq(0)
    expect(status("--fail-above", "0", "after.pb.gz", "before.pb.gz")).to eq(0)
    expect(status("--fail-above", "0", "before.pb.gz", "before.pb.gz")).to eq(0)
  end

  it "guards one method, and does not fail on its noise" do
    expect(status("--method", "parse", "--fail-above", "50", "before.pb.gz", "after.pb.gz")).to eq(1)
    expect(status("--method", "steady", "--fail-above", "1", "before.pb.gz", "after.pb.gz")).to eq(0)
  end

  context "with blocks" do
    def write_names(name, times)
      write_profile(name) do |builder|
        times.each { |frame, time| builder.sample([{ name: frame, file: "x.rb" }], samples: time / 9, cpu: ms(time)) }
      end
    end

    def changes = json_of("diff", "before.pb.gz", "after.pb.gz")[:cpu][:methods].to_h { _1.values_at(:name, :change) }

    it "counts a block as its method, wherever it has moved" do
      write_names("before.pb.gz", "Cart#total" => 90, "Cart#total (block at line 12)" => 900)
      write_names("after.pb.gz", "Cart#total" => 90, "Cart#total (block at line 15)" => 1800)
      expect(changes).to eq("Cart#total" => ms(900))
      expect(status("--method", "Cart#total", "--fail-above", "50", "before.pb.gz", "after.pb.gz")).to eq(1)
    end

    it "matches a block or a file with the name that it has without exact samples" do
      write_names("before.pb.gz", "Cart#total" => 990, "<main>" => 90, "block in <main>" => 180)
      write_names("after.pb.gz", "Cart#total" => 90, "Cart#total (block at line 12)" => 900, "<main> (x.rb)" => 180,
                                 "block in <main> (x.rb:16)" => 180)
      expect(changes).to eq("<main>" => ms(90))
    end
  end

  it "does not pass a guard whose filter matches nothing" do
    expect(profiler_here("diff", "--method", "prase", "--fail-above", "5", "before.pb.gz", "after.pb.gz"))
      .to match(["", /neither profile has samples/, 1])
  end

  it "fails a guard whose method is missing from one side" do
    expect(profiler_here("diff", "--method", "old", "--fail-above", "5", "before.pb.gz", "after.pb.gz"))
      .to match([anything, /nothing was checked: no sample after is in a method named old/, 1])
    expect(status(*%w[--method parse --method prase --fail-above 500 before.pb.gz after.pb.gz])).to eq(1)
  end

  context "with paths" do
    def write_frames(name, times)
      write_profile(name) { |builder| times.each { |frame, time| builder.sample([frame], cpu: ms(time)) } }
    end

    def changes(table, *keys)
      json_of("diff", "before.pb.gz", "after.pb.gz")[:cpu][table].map { _1.values_at(*keys, :change) }
    end

    it "keeps files of one base name apart, across checkouts and gem versions" do
      write_frames("before.pb.gz", "load /ci/1/a/config.rb:2" => 100, "load /ci/1/b/config.rb:2" => 700,
                                   "parse /usr/gems/json-2.6.1/lib/json.rb:5" => 50)
      write_frames("after.pb.gz", "load /home/x/a/config.rb:2" => 700, "load /home/x/b/config.rb:2" => 100,
                                  "parse /opt/gems/json-2.9.0/lib/json.rb:5" => 50)
      expect(changes(:methods, :file))
        .to contain_exactly(["/home/x/a/config.rb", ms(600)], ["/home/x/b/config.rb", ms(-600)])
    end
  end

  context "with several runs" do
    def gate(before, after)
      sides = { before:, after: }.flat_map do |side, times|
        ["--#{side}", *times.each_with_index.map { |time, run| write_times("#{side}#{run}.pb.gz", 1, { work: time }) }]
      end
      profiler_here("diff", "--metric", "cpu", "--fail-above", "5", *sides)
    end

    it "compares their means, and fails only beyond the spread of the runs" do
      expect(gate([900, 1000, 1100], [950, 1100, 1250])).to match([/1.00 s -> 1.10 s/, /within noise/, 0])
      expect(gate([990, 1000, 1010], [1090, 1100, 1110])).to match([/mean of 3 and of 3 runs/, /grew by 10.0%/, 1])
    end
  end

  it "compares two time ranges of a directory per request" do
    [[0, 10, 100], [60, 10, 100], [120, 40, 600]].each do |second, requests, time|
      write_window(second, sample_types: %i[samples cpu wall requests]) do |builder|
        labels = { "trace endpoint" => "GET /" }
        builder.sample(["show app.rb:1"], cpu: ms(time), labels:).sample(["poll app.rb:9"], cpu: ms(999))
        builder.sample(["(request)"], samples: 0, requests:, labels: labels.merge("request duration_ns" => 1))
      end
    end
    cut = (window_start + 120).iso8601
    cpu = json_of("diff", "windows", "--before", "..#{cut}", "--after", "#{cut}..", "--per-request")[:cpu]
    expect(cpu).to include(requests: { before: 20, after: 40 }, total: include(before: ms(10), after: ms(15)),
                           endpoints: [include(name: "GET /", percent: 50.0)])
    expect(profiler_here("diff", "--per-request", "before.pb.gz", "after.pb.gz")).to match(["", /needs requests/, 1])
  end

  it "calls no endpoint new or gone, because both sides served it" do
    { "a.pb.gz" => [0, 0, 90], "b.pb.gz" => [0, 45, 0] }.each do |name, times|
      write_profile(name, sample_types: %i[samples cpu wall requests]) do |builder|
        %w[/never /later /earlier].zip(times) do |endpoint, time|
          labels = { "trace endpoint" => endpoint }
          builder.sample(["show app.rb:1"], cpu: ms(time), labels:) if time.positive?
          builder.sample(["(request)"], samples: 0, requests: 1, labels: labels.merge("request duration_ns" => 1))
        end
      end
    end
    arguments = %w[diff --per-request --metric cpu a.pb.gz b.pb.gz]
    expect(output_of(*arguments).lines.grep(%r{ /}).map { (_1.split - ["~noise"]).join(" ") })
      .to eq ["90 ms 0 -90 ms -100.0% /earlier", "0 45 ms +45 ms /later", "0 0 0 /never"]
    expect(json_of(*arguments).dig(:cpu, :endpoints).map { _1[:percent] }).to eq [-100.0, nil, nil]
  end

  it "refuses profiles that measure different things" do
    write_profile("heap.pb.gz", sample_types: %i[inuse_space]) { |builder| builder.sample(["a"], inuse_space: 1) }
    expect(profiler_here("diff", "before.pb.gz", "heap.pb.gz")).to match(["", /different things.*inuse_space/, 1])
  end

  it "writes the viewer with both profiles" do
    output_of("diff", "-o", "diff.html", "before.pb.gz", "after.pb.gz")
    expect(File.read(path("diff.html"))).to include("before.pb.gz", "after.pb.gz", "/releases/2/app.rb")
    expect(status("-o", "diff.pb.gz", "before.pb.gz", "after.pb.gz")).to eq(2)
  end
end
