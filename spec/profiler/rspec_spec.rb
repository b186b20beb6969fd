# frozen_string_literal: true

require "profiler/rspec"

RSpec.describe Profiler::RSpec do
  include_context "with a directory and a log"

  def fail_with(message) = raise_error(RSpec::Expectations::ExpectationNotMetError, message)

  describe "be_profiling" do
    let(:worker) { Profiler::Worker.new(exporter: :itself.to_proc) }

    after { worker.stop }

    it "waits for a worker to start and to stop" do
      starter = Thread.new { sleep(0.02) && worker.start }
      expect([worker, Profiler]).to all(be_profiling.within(30))
      stopper = Thread.new { starter.join && sleep(0.02) && worker.stop }
      expect(worker).not_to be_profiling.within(30)
      stopper.join
    end

    it "gives the reason and the stats" do
      expect { expect(Profiler).to be_profiling.within(0) }.to fail_with(/no session or worker.*samples: \d+/m)
      expect { expect(worker).to be_profiling.within(0) }.to fail_with(/never started.*windows: 0/m)
      expect { expect(worker.start).not_to be_profiling.within(0) }.to fail_with(/still was.*windows: 0/m)
    end

    it "gives a worker's failure" do
      Thread.new { ThreadGroup.new.add(Thread.current).freeze && worker.start }.join
      expect { expect(worker).to be_profiling }.to fail_with(/it failed: .*\(ThreadError\)/)
    end

    it "refuses anything else" do
      expect { expect(1).not_to be_profiling }.to raise_error(ArgumentError, /takes Profiler or/)
    end
  end

  describe "with_profiler" do
    it "returns the profile" do
      expect(method_names([with_profiler(time_mode: :cpu) { burn(0.05) }])).to include("WorkerHelpers#burn")
    end

    it "cleans up after a failed expectation or a throw" do
      expect { with_profiler { expect(Profiler).not_to be_running } }.to fail_with(/running/)
      catch(:out) { with_profiler { throw :out } }
      expect(Profiler).not_to be_running
    end
  end

  # A crowded core can withhold samples for a long stretch, whose time then goes to the thread's next stack. So the two
  # methods have a thread each, and go on until they have been sampled.
  describe "spend_cpu_in" do
    before do
      stub_const("Shop", Module.new.extend(WorkerHelpers))
      def Shop.price = burn_until_sampled(0.3)
      def Shop.ship = burn_until_sampled(0.1)
      def Shop.wait = sleep(0.05)
      def Shop.order = [price, Thread.new { ship }.join]
      def Shop.haggle(depth = 3) = depth.zero? ? price : haggle(depth - 1)
    end

    it "counts a method with its callees, as a share or in percent" do
      expect { Shop.order }.to spend_cpu_in("Shop.price").at_least(55).percent.and spend_cpu_in(/\.ship/).at_least(0.1)
    end

    it "fails with the share that it found and the hottest methods" do
      expect { expect { Shop.order }.to spend_cpu_in("Shop.ship").at_least(60).percent }
        .to fail_with(/60.0% of its CPU time in "Shop.ship", but it spent [1-4]\d\.\d% of.*WorkerHelpers#burn/m)
    end

    it "counts a recursive method once" do
      expect { expect { Shop.haggle }.not_to spend_cpu_in("Shop.haggle") }.to fail_with(/spent (100\.0|[89]\d\.\d)%/)
    end

    it "counts a method's blocks, also where the method itself is not on the stack" do
      def Shop.later = -> { price }
      in_the_block = spend_cpu_in(/\AShop\.later \(block at line \d+\)\z/).at_least(55).percent
      expect { Shop.later.call }.to spend_cpu_in("Shop.later").at_least(55).percent.and(in_the_block)
    end

    it "leaves out other threads on request" do
      expect { Thread.new { burn(0.1) }.join }.not_to spend_cpu_in("WorkerHelpers#burn", threads: :current)
    end

    it "takes neither waiting nor part of a name for a match" do
      expect { [Shop.wait, Shop.price] }.not_to spend_cpu_in("Shop.wait").at_least(0.1)
      expect { Shop.ship }.not_to spend_cpu_in("Shop.shi")
    end

    it "refuses a share that is out of range" do
      expect { expect { nil }.to spend_cpu_in("Shop.ship").at_least(50) }.to raise_error(ArgumentError, /percent/)
      expect { expect { nil }.not_to spend_cpu_in("Shop.ship").at_least(-1) }.to raise_error(ArgumentError, /range/)
    end
  end

  it "labels each example, with its hooks, only while the suite is being profiled" do
    outcome = run_program(<<~RUBY, library: "profiler/rspec")
      labels = ->(profile) { profile.samples.filter_map { _1.labels["test"] }.uniq.grep_v(/:context/).sort }
      RSpec.describe("Unprofiled") { it("has none") { p labels[with_profiler { burn(0.05) }] } }
      RSpec.describe "Shop" do
        before(:context) { Profiler.start(interval_ms: 1) }
        after(:context) { p labels[Profiler.stop] }
        after { sleep 0.3 }
        it("sells") { nil }
      end
      RSpec::Core::Runner.run([])
    RUBY
    expect(outcome.out).to include("[]\n", '["Shop sells"]', "2 examples, 0 failures")
  end

  it "labels the hooks of groups and of the suite as tests of their own" do
    outcome = run_program(<<~RUBY, library: "profiler/rspec")
      RSpec.configure { |config| config.before(:suite) { sleep 0.1 } }
      RSpec.describe "Shop" do
        before(:context) { @stock = sleep(0.1) }
        describe "till" do
          after(:context) { sleep 0.1 }
          it("sells") { expect(@stock).to be_a(Integer) }
        end
      end
      profile = Profiler.profile(interval_ms: 1) { RSpec::Core::Runner.run([]) }
      p profile.samples.select { _1.frames.first.name.end_with?("sleep") }.map { _1.labels["test"] }.uniq.sort
    RUBY
    expect(outcome.out)
      .to include('["Shop before(:context)", "Shop till after(:context)", "before(:suite)"]', "1 example, 0 failures")
  end

  describe ":profile metadata" do
    it "saves a profile of each such example, passing or failing" do
      outcome = run_program(<<~RUBY, library: "profiler/rspec")
        RSpec.configure { |config| config.profiler_directory = "profiles" }
        RSpec.describe "../Shop" do
          it("is fast", :profile) { burn(0.05) }
          it("is fast", profile: { time_mode: :cpu }) { burn(0.05); raise "failed" }
          it("é" * 300, profile: { format: :folded }) { burn(0.05) }
          it("is plain") { expect(Profiler).not_to be_profiling }
          it("has its own use for the key", profile: :admin) { expect(Profiler).not_to be_profiling }
        end
        RSpec::Core::Runner.run([])
      RUBY
      expect(outcome.out).to include("5 examples, 1 failure", "Profile saved to #{directory}/profiles/shop-is-fast-")
      expect(Dir.children(File.join(directory, "profiles")).map { File.extname(_1) }.sort).to eq(%w[.folded .gz .gz])
      expect(saved_profiles.map { |profile| method_names([profile]) }).to all(include("Object#burn"))
    end
  end
end
