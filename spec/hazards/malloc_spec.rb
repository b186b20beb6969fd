# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "The malloc hooks" do
  include Hazard

  before do
    skip "this Ruby crashes with an allocation hook" if MemoryWorkload::HOOK_CRASHES
    skip "the portable build does not follow malloc" if ENV["PROFILER_PORTABLE"] == "1"
  end

  let(:library) { Hazard.extension("mallocs").dump }
  let(:setup) do
    <<~RUBY
      def bytes_under(profile, name, type = :inuse_space)
        profile.samples.sum { |sample| sample.frames.any? { _1.name == name } ? sample.values[type] : 0 }
      end
      def await_rounds(count) = (goal = Mallocs.rounds + count; sleep 0.001 until Mallocs.rounds >= goal)
    RUBY
  end

  { "the C library's allocator" => nil, "jemalloc" => "libjemalloc.so.2" }.each do |name, preload|
    it "follow each function of #{name} in a library that is loaded later, and let go at the end" do
      path = preload && `cc -print-file-name=#{preload}`.chomp
      skip "#{preload} is not installed" if path && path == preload
      skip "a sanitizer has its own allocator" if path && ENV.key?("PROFILER_SANITIZE")
      sizes, hooked = result_of(<<~RUBY, env: { "LD_PRELOAD" => path }.compact)
        #{setup}
        Profiler.start(allocations: true, heap: true)
        require #{library}
        sizes = %w[malloc calloc realloc posix_memalign aligned_alloc memalign].map do |way|
          Mallocs.hold(way, 6_400_000)
          held = Profiler.flush
          Mallocs.release
          [*%i[alloc_space inuse_space].map { bytes_under(held, "Mallocs.hold", _1) }, bytes_under(Profiler.flush, "Mallocs.hold")]
        end
        [sizes, [Mallocs.hooked?, Profiler.stop && Mallocs.hooked?]]
      RUBY
      expect(sizes).to all(match([be_within(5).percent_of(6_400_000), be_within(1).percent_of(6_400_000), 0]))
      expect(hooked).to eq [true, false]
    end
  end

  it "leave errno alone, and keep a block that realloc fails to move" do
    expect(result_of(<<~RUBY)).to eq [true, 5_000_000]
      #{setup}
      require #{library}
      Profiler.start(heap: true)
      Mallocs.hold("malloc", 5_000_000)
      [Mallocs.keeps_errno?, bytes_under(Profiler.stop, "Mallocs.hold")]
    RUBY
  end

  it "follow native threads that free each other's blocks, while sessions come and go" do
    allocated, live = result_of(<<~RUBY)
      #{setup}
      require #{library}
      Mallocs.start_churn
      #{count(20, 2000)}.times { Profiler.profile(heap: true) { await_rounds(200) } }
      profile = Profiler.profile(allocations: true, heap: true) do
        await_rounds(#{count(200_000, 20_000_000)})
        Mallocs.stop_threads
        Mallocs.hold_in_thread(50_000_000)
      end
      %i[alloc_space inuse_space].map { bytes_under(profile, "(other threads)", _1) }
    RUBY
    expect([allocated, live]).to match [be > 10**9, be_within(15).percent_of(50_000_000)]
  end

  it "survive a library that a native thread keeps loading and unloading" do
    expect(result_of(<<~RUBY)).to eq 5_000_000
      #{setup}
      require #{library}
      Mallocs.start_loading(#{Hazard.extension("other_hooks").dump})
      #{count(60, 5000)}.times { Profiler.profile(heap: true) { await_rounds(2) } }
      profile = Profiler.profile(heap: true) { Mallocs.stop_threads.hold("malloc", 5_000_000) }
      bytes_under(profile, "Mallocs.hold")
    RUBY
  end

  { "this C library" => nil, "a glibc before 2.35" => "old_glibc" }.each do |name, preload|
    context "with #{name}" do
      let(:env) { preload ? { "LD_PRELOAD" => Hazard.extension(preload) } : {} }

      before do
        skip "needs glibc" if preload && RUBY_PLATFORM.include?("musl")
        skip "a sanitizer needs the real dlsym" if preload && ENV.key?("PROFILER_SANITIZE")
      end

      it "do not wait for a library whose constructor needs the GVL" do
        expect(result_of(<<~RUBY, env:)).to be true
          ENTERED, FLUSHED = Queue.new, Queue.new
          def while_loading = (ENTERED << true) && FLUSHED.pop
          Profiler.start(heap: true)
          loading = Thread.new { require #{Hazard.extension("slow_to_load").dump} }
          ENTERED.pop
          FLUSHED << Profiler.flush
          loading.value
        RUBY
      end

      it "leave a library alone until the loader has relocated it" do
        skip "musl has no indirect functions" if RUBY_PLATFORM.include?("musl")
        expect(result_of(<<~RUBY, env:)).to eq [false, true, false]
          def while_relocating = Profiler.flush
          Profiler.start(heap: true)
          require #{Hazard.extension("slow_to_relocate").dump}
          [SlowToRelocate::HOOKED_EARLY, Profiler.flush && SlowToRelocate.hooked?, Profiler.stop && SlowToRelocate.hooked?]
        RUBY
      end
    end
  end

  it "do not give an exporter's blocks to a thread that shares its native thread" do
    skip "needs M:N threads" if RUBY_VERSION < "3.3"
    expect(result_of(<<~RUBY, env: { "RUBY_MN_THREADS" => "1", "RUBY_MAX_CPU" => "1" })).to be < 5_000_000
      #{setup}
      def idle(queue) = (nil while queue.pop)
      turns, exports = Queue.new, Queue.new
      Profiler.start(allocations: true)
      Thread.new { idle(turns) }
      exporter = ->(_) { (turns << true) && sleep(0.01) && ("x" * 5_000_000) && (exports << true) }
      Profiler::Worker.new(exporter:, period: 0.02).start
      5.times { exports.pop }
      bytes_under(Profiler.stop, "Object#idle", :alloc_space)
    RUBY
  end

  it "work in a child that is forked while other threads are inside them, or in the loader", :forks do
    expect(result_of(<<~RUBY)).to all(eq(0))
      #{setup}
      require #{library}
      Profiler.start(heap: true)
      Mallocs.start_churn.start_loading(#{Hazard.extension("other_hooks").dump})
      statuses = Array.new(#{count(15, 1000)}) do
        child = fork do
          profile = Profiler.profile(heap: true) { Mallocs.hold("malloc", 5_000_000) }
          exit!(bytes_under(profile, "Mallocs.hold") == 5_000_000 && profile.totals[:inuse_space] < 6_000_000)
        end
        Process.wait2(child).last.to_i
      end
      Mallocs.stop_threads
      statuses
    RUBY
  end

  it "stop when a Ractor starts, and the profile says so" do
    comments, hooked = result_of(<<~RUBY)
      require #{library}
      Profiler.start(heap: true)
      ractors = Array.new(2) { Ractor.new { 300.times { "x" * 200_000 } } }
      300.times { "y" * 200_000 }
      ractors.each { |ractor| ractor.respond_to?(:value) ? ractor.value : ractor.take }
      [Profiler.flush.comments, Mallocs.hooked?]
    RUBY
    expect([comments, hooked]).to match [include("not measured: malloc"), false]
  end

  %w[before after].each do |order|
    it "give way to another tool that hooks malloc #{order} them, and the profile says so" do
      steps = ["require #{Hazard.extension("other_hooks").dump}; OtherHooks.install", "Profiler.start(heap: true)"]
      comments, calls = result_of(<<~RUBY)
        #{(order == "before" ? steps : steps.reverse).join("\n")}
        100.times { "x" * 200_000 }
        comments = Profiler.stop.comments
        before = OtherHooks.calls
        100.times { "x" * 200_000 }
        [comments, OtherHooks.calls - before]
      RUBY
      expect([comments, calls]).to match [include("not measured: malloc"), be >= 100]
    end
  end
end
