# frozen_string_literal: true

RSpec.describe "reading a directory of windows" do
  include_context "with the command line"

  def cpu_of(*arguments) = json_of("report", "windows", *arguments)[:totals][:cpu] / ms(1)

  context "with three minutes" do
    let!(:files) do
      [1, 10, 100].each_with_index.map do |time, minute|
        write_window(60 * minute) do |builder|
          labels = { "thread id" => 1, "state" => "running", "trace endpoint" => "a", "tenant" => "t#{minute}" }
          builder.sample(["work a.rb:1"], cpu: ms(time), labels: labels.merge("span id" => minute + 1))
        end
      end
    end

    it "takes the directory, and passes over other files" do
      write_file("windows/notes.txt", "no profile")
      expect(cpu_of).to eq 111
      expect(output_of("annotate", "windows")).to include("111 ms")
    end

    it "takes the windows that overlap --since and --until" do
      expect(cpu_of("--since", "2025-03-01T14:01:30Z")).to eq 110
      expect(cpu_of("--since", "2025-03-01 15:01+01:00", "--until", "2025-03-01T14:02Z")).to eq 10
      expect(profiler_here("report", "windows", "--since", "10m")).to match(["", /no profile since/, 1])
    end

    it "takes a time ago and a time of day" do
      started_at = Time.now - 300
      write_profile("windows/recent.pb.gz", started_at:) { _1.sample(["work"], cpu: ms(7)) }
      expect([cpu_of("--since", "10m"), cpu_of("--until", "10m"), cpu_of("--since", started_at.strftime("%H:%M"))])
        .to eq [7, 111, 7]
    end

    it "refuses what is no time" do
      %w[yesterday 25:00 2025-02-30].each do |time|
        expect(profiler_here("report", "windows", "--since", time)).to match(["", /use 10m/, 2])
      end
    end

    it "keeps the labels that the question needs, and all of them in a file" do
      expect([cpu_of("--label", "tenant=t1"), cpu_of("--label", "span id=3")]).to eq [10, 100]
      expect(json_of("report", "windows", "--by", "tenant")[:groups].size).to eq 3
      output_of("report", "windows", "-o", "all.pb.gz")
      expect(Profiler::Profile.load(path("all.pb.gz")).samples.map { _1.labels["span id"] }).to eq [1, 2, 3]
    end

    it "names and skips a damaged file, but not a mistyped one" do
      File.truncate(files[1], 30)
      expect(profiler_here("report", "windows")).to match([/\ACPU 101 ms/, /skipped .*T140100/, 0])
      expect(profiler_here("report", files[0], "typo.pb.gz")).to match(["", /typo.pb.gz/, 1])
    end

    it "reads standard input and writes standard output" do
      out, err, = profiler("report", "-", "-o", "-", stdin_data: File.binread(files[1]), binmode: true)
      expect([Profiler::Profile.parse(out).totals[:cpu], err, Dir.children(directory)]).to eq [ms(10), "", ["windows"]]
    end
  end

  it "keeps the slowest requests of all windows" do
    [50, 900, 70, 60, 800, 40].each_with_index do |time, minute|
      write_window(60 * minute) do |builder|
        labels = { "state" => "blocked", "trace endpoint" => "a", "slow request duration_ns" => ms(time) }
        builder.sample(["wait a.rb:#{time}"], wall: ms(time), labels:)
      end
    end
    report = json_of("report", "windows")
    expect(report[:slowest_requests].map { _1[:lines].first[:line] }).to eq [900, 800, 70]
    expect(report[:totals][:wall]).to eq ms(1920)
  end

  describe "the live heap" do
    def write_heap(minute, pid, sizes)
      write_window(60 * minute, pid:, sample_types: %i[cpu inuse_objects inuse_space]) do |builder|
        builder.sample(["work a.rb:1"], cpu: ms(1))
        sizes.each { |line, size| builder.sample(["keep a.rb:#{line}"], inuse_objects: 1, inuse_space: size << 20) }
      end
    end

    it "is summed across processes, and never across time" do
      heaps = [[0, 1, 4], [1, 1, 5], [2, 1, 6], [1, 2, 30], [2, 2, 10], [0, 3, 99]]
      files = heaps.map { |minute, pid, size| write_heap(minute, pid, 2 => size) }
      expect(json_of("report", "windows")[:totals]).to include(cpu: ms(6), inuse_space: 16 << 20)
      expect(Profiler::Profile.merge(files.reverse.map { Profiler::Profile.load(_1) }).totals[:inuse_space])
        .to eq 16 << 20
    end

    it "shows a leak, but neither a cache that has filled nor garbage" do
      40.times { |minute| write_heap(minute, 1, 2 => minute + 1, 3 => [9 * minute, 50].min, 4 => 30 * (minute % 2)) }
      expect(json_of("report", "windows", "--leaks")[:leaks])
        .to match [include(line: 2, first: 1 << 20, last: 40 << 20, growth_per_minute: 1 << 20)]
      expect(output_of("report", "windows")).to include("Possible leak: the live heap of a.rb:2 keeps growing")
    end

    it "needs two windows of one process to find a leak" do
      [1, 2].each { |pid| write_heap(pid, pid, 2 => pid) }
      expect(profiler_here("report", "windows", "--leaks")).to match(["", /two or more windows/, 1])
    end
  end
end
