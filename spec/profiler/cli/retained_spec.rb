# frozen_string_literal: true

RSpec.describe "profiler, on retained heaps" do
  include_context "with attachable programs"
  include RetainedPaths

  let(:shop) { <<~RUBY }
    module PageCache; STORE = {}; end
    def fill(count) = count.times { PageCache::STORE[PageCache::STORE.size] = "x" * 10_000 }
    fill(300)
  RUBY
  let(:store) { "PageCache::STORE → Hash values → String" }

  def run_retained(name, code, *options)
    write_file("app.rb", code)
    _, errors, status = profiler("run", "--retained", "-o", name, *options, "--", ruby, "app.rb")
    expect(status).to be_success, errors
    errors
  end

  describe "run --retained" do
    it "takes the heap after the last at_exit block, for the report, the viewer and Go's pprof" do
      summary = run_retained("heap.pb.gz", "#{shop}at_exit { fill(200) }")
      expect(summary).to match(/^Retained .* objects .*\n\nWhat holds.*\n.*\n +4\.8 MiB .* 500  #{store}$/)
      expect(summary).to include("Loaded code takes")
      expect(output_of("report", "heap.pb.gz")).to include(store)
      expect(json_of("report", "heap.pb.gz")[:retained][:paths].first)
        .to include(path: store.split(" → "), objects: 500, bytes: be_between(5_000_000, 5_100_000))
      expect(output_of("report", "heap.pb.gz", "--format", "folded"))
        .to include("PageCache::STORE;Hash values;String 50")
    end

    it "is read by Go's pprof", :tools do
      run_retained("heap.pb.gz", shop, "-q")
      top, = Open3.capture2e("go", "tool", "pprof", "-top", "-cum", "-unit=kB", path("heap.pb.gz"))
      expect(top).to match(/Type: retained_space.* 29\d\d\.\d+kB +[\d.]+%  PageCache::STORE$/m)
    end

    it "takes one heap for each process that ends, and none before exec" do
      write_file("second.rb", "#{shop}Process.wait(fork { exit!(0) })")
      summary = run_retained("heap.pb.gz", "FIRST = 'x' * 9_000_000; exec(RbConfig.ruby, 'second.rb')")
      expect(summary).to include("the sum of 2 processes")
      expect([objects_under(written("heap.pb.gz"), store), summary]).to match [600, satisfy { !_1.include?("FIRST") }]
    end

    it "says why there is none beside a Ractor" do
      _, errors, status = profiler("run", "--retained", "--", ruby, "-W0", "-e", "Ractor.new { sleep }")
      expect([errors, status.exitstatus]).to match [/cannot be walked beside another Ractor/, 1]
    end

    it "says first that a walk is partial" do
      summary = run_retained("heap.pb.gz", "WIDE = Array.new(500_000) { [] }", "--max-bytes", "3MB")
      expect(summary.lines[2]).to start_with("The walk stopped at its limit of memory, so it is partial")
      expect(output_of("diff", "heap.pb.gz", "heap.pb.gz")).to include("The walk before is partial")
    end
  end

  describe "attach --retained" do
    it "takes the heap of a running process, and waits for its turn to take another" do
      program = start_program(shop)
      attach = ->(name) { profiler_here("attach", program.pid.to_s, "--retained", "-o", name) }
      expect(attach["before.pb.gz"]).to match ["", include(store, "process #{program.pid}, paused for"), 0]
      program.ask("fill(100)")
      expect(attach["after.pb.gz"].last).to eq 0
      before, after = %w[before after].map { written("#{_1}.pb.gz") }
      expect([before, after].map { objects_under(_1, store) }).to eq [300, 400]
      expect(after.started_at - before.started_at).to be >= 1
      expect(program.ask("Profiler.running?")).to be false
    end

    it "watches allocations first with --heap, and gives the line beside the path" do
      skip "this Ruby refuses an allocation hook" if RUBY_VERSION.match?(/\A3\.2\.[0-2]\z/)

      write_file("shop.rb", shop)
      program = start_program("load './shop.rb'")
      output, status = attached_to(program.pid, "--retained", "--heap") { program.ask("fill(200)") }
      expect([output, status]).to match [/ 500  #{store}\n +allocated at \S*shop.rb:2 \(about 1.9 MiB\)$/, be_success]
      program.await("!Profiler.running?")
    end

    it "refuses to walk again at once, and survives clients that leave or ask for nonsense" do
      program = start_program(shop)
      expect(client_of(program).ask("retained max_pause=-1\n")).to match ["error", /max_pause/]
      expect(client_of(program).ask("retained interval_ms=1\n")).to match ["error", /no such option/]
      clients = Array.new(3) { client_of(program) }
      clients.each { _1.socket.write("retained\n") }.last.socket.close
      expect(clients.first(2).map { _1.read.first }).to include("later")
      expect(program.ask("[GC.enable, PageCache::STORE.size]")).to eq [false, 300]
    end

    it "refuses options that do not go with it" do
      { %w[--retained --top] => "choose one of", %w[--retained -s 5] => "goes only with --heap",
        %w[--max-pause 1] => "go with --retained", %w[--retained --max-bytes 5] => "max_bytes must be" }
        .each { |options, text| expect(profiler_here("attach", "1", *options)).to match ["", include(text), 2] }
    end
  end

  describe "the report" do
    def write_heap(name, pid: 1, second: 0, **paths)
      sample_types = { retained_objects: "count", retained_space: "bytes" }
      profile = ProfileBuilder.build(sample_types:, started_at: window_start + second) do |builder|
        paths.each do |text, megabytes|
          builder.sample(text.split(" → ").reverse, retained_objects: megabytes, retained_space: megabytes << 20)
        end
      end
      write_file(name, profile.with_labels("pid" => pid).to_pprof)
    end

    def rows(text)
      text.lines(chomp: true).grep(/iB .*  /).grep_v(/\ARetained/).map { _1.split(/ {2,}(?=\S)/).drop(1) }
    end

    it "ends each path where its size spreads out, and lists its large parts" do
      spread = ("a".."z").to_h { ["USERS → Array items → User → @#{_1} → String", 2] }
      write_heap("heap.pb", **spread, "App.@instance → App → @cache → Hash values → String" => 30,
                                      "App.@instance → App → @routes → Array" => 9, "App.@instance → App" => 1,
                                      "(loaded code) → Class" => 100, "(small paths)" => 8)
      text = output_of("report", "heap.pb")
      expect(rows(text).drop(1).map { _1.values_at(0, -1) })
        .to eq [["52.0 MiB", "USERS → Array items → User"], ["40.0 MiB", "App.@instance → App"],
                ["30.0 MiB", "→ @cache → Hash values → String"], ["9.0 MiB", "→ @routes → Array"]]
      expect(text).to include("Loaded code takes 100.0 MiB of that")
      expect(profiler_here("report", "heap.pb", "--by", "gem")).to match ["", /split by path/, 1]
    end

    it "names the path that grew, however large the others are" do
      same = { "BIG → String" => 500, "App.@instance → App → @routes → Array" => 90 }
      write_heap("before.pb", **same, "App.@instance → App → @cache → Hash values → String" => 2, "$old → String" => 3)
      write_heap("after.pb", pid: 2, **same, "App.@instance → App → @cache → Hash values → String" => 12)
      expect(rows(output_of("diff", "before.pb", "after.pb")))
        .to eq [["2.0 MiB", "12.0 MiB", "+10.0 MiB", "+10", "App.@instance → App → @cache → Hash values → String"],
                ["3.0 MiB", "0 B", "-3.0 MiB", "-3", "$old → String"]]
      expect(json_of("diff", "before.pb", "after.pb")[:retained][:grew].first[:bytes])
        .to eq(before: 2 << 20, after: 12 << 20, delta: 10 << 20)
      expect(%w[1 2].map { profiler_here("diff", "before.pb", "after.pb", "--fail-above", _1).last }).to eq [1, 0]
    end

    it "names it across two real processes" do
      run_retained("before.pb.gz", shop, "-q")
      run_retained("after.pb.gz", "#{shop}fill(200)", "-q")
      expect(rows(output_of("diff", "before.pb.gz", "after.pb.gz")).first.last(3)).to eq ["+1.9 MiB", "+200", store]
    end

    it "gives --leaks the path that holds what a growing line allocates" do
      skip "this Ruby refuses an allocation hook" if RUBY_VERSION.match?(/\A3\.2\.[0-2]\z/)

      write_file("app.rb", <<~RUBY)
        #{shop}Profiler.start(heap: true)
        4.times { |index| fill(1500) && !GC.start && Profiler.flush.write("\#{index}.pb.gz") }
        Profiler.retained_heap.write("heap.pb.gz")
      RUBY
      system(ruby, "-I", WorkerHelpers::LIB, "-rprofiler", "app.rb", chdir: directory, exception: true)
      expect(output_of("report", ".", "--leaks")).to include("What app.rb:2 allocates is held by #{store}\n")
      expect(json_of("report", ".", "--leaks")[:leaks].first).to include(line: 2, held_by: store.split(" → "))
    end

    it "takes the last heap of each process, and adds up the processes" do
      write_heap("heaps/1.pb", second: 9, "STORE → String" => 3)
      write_heap("heaps/2.pb", second: 1, "STORE → String" => 50)
      write_heap("heaps/3.pb", second: 2, pid: 2, "STORE → String" => 4)
      expect(output_of("report", "heaps")).to start_with("Retained 7.0 MiB in 7 objects")
    end
  end
end
