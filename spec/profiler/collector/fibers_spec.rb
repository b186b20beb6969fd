# frozen_string_literal: true

RSpec.describe "fibers", :collector do
  include Workload

  waiting = { "state" => "waiting in a fiber" }.freeze

  describe "that are resumed directly" do
    let(:rows) { Enumerator.new { |out| loop { out << job.parse(0.01) } } }

    def import(count) = job.descend(0) { count.times { rows.next } }

    it "show under the stack that resumed them, with the labels that it has at the time" do
      profile = Profiler.profile(interval_ms: 1) do
        %w[first second].each { |endpoint| Profiler.with_trace(endpoint:) { import(10) } }
      end
      parsing = samples_in(profile, :parse)
      expect(parsing & samples_in(profile, :descend)).to eq(parsing)
      expect(parsing.map { _1.labels["trace endpoint"] }.uniq).to contain_exactly("first", "second")
    end

    it "keep labels of their own, and wait under their resumer too" do
      profile = Profiler.profile do
        Profiler.with_labels(owner: "outer") do
          job.descend(0) { Fiber.new { Profiler.with_labels(owner: "inner") { job.query(0.1) } }.resume }
        end
      end
      expect(seconds_in(profile, :descend, :wall, "owner" => "inner")).to be > 0.07
    end

    it "have a stack of their own with exact: false" do
      profile = Profiler.profile(interval_ms: 1, exact: false) { import(10) }
      expect(samples_in(profile, :parse)).not_to be_empty
      expect(samples_in(profile, :parse) & samples_in(profile, :descend)).to be_empty
    end
  end

  shared_examples "waits under a scheduler" do
    it "gives each fiber the time that it waited, by method and by label, beside the thread's own" do
      own = Hash.new(0.0)
      profile = nil
      outside = clocked do
        profile = Profiler.profile do
          scheduled do
            4.times do |task|
              Fiber.schedule do
                Profiler.with_labels(task:) do
                  5.times { own[task] += clocked { job.query(0.002) && job.fetch(0.03) }[:wall] }
                end
              end
            end
          end
        end
      end
      own.each do |task, seconds|
        expect(seconds_in(profile, nil, :wall, { "task" => task.to_s })).to be_within(10).percent_of(seconds)
      end
      expect(seconds_in(profile, :fetch, :wall, waiting)).to be > 20 * 0.028
      expect(seconds_in(profile, :query, :wall, waiting)).to be > 20 * 0.001
      thread = profile.threads.find { _1.id == Thread.current.object_id }
      expect(thread.wall_ns / 1e9).to be_between(0.15, outside[:wall])
      expect(thread.fiber_wait_ns / 1e9).to be_within(1e-6).of(seconds_in(profile, nil, :wall, waiting))
    end

    it "finds a fiber that waited before the start, and gives each window its own part of the wait" do
      windows = nil
      gate = Queue.new
      scheduled do
        Fiber.schedule { Profiler.with_labels(task: "old") { job.pop(gate) } }
        sleep 0.05
        Profiler.start
        windows = Array.new(2) { sleep(0.05) && GC.start.then { Profiler.flush } }
      ensure
        gate << 1
        Profiler.stop
      end
      expect(windows.map { seconds_in(_1, :pop, :wall, { **waiting, "task" => "old" }) })
        .to match(windows.map { be_within(1e-4).of(_1.duration_ns / 1e9) })
    end

    it "gives a task the endpoint of the request that started it" do
      profile = Profiler.profile do
        scheduled { Profiler.with_trace(endpoint: "GET /a") { Fiber.schedule { job.query(0.02) && job.fetch(0.02) } } }
      end
      expect(samples_in(profile, :fetch).map { _1.labels["trace endpoint"] }.uniq).to eq(["GET /a"])
    end

    it "has no wait for an Enumerator that is suspended" do
      profile = Profiler.profile do
        scheduled { Enumerator.new { |out| job.descend(0) { out << 1 } }.tap(&:next).then { job.fetch(0.05) } }
      end
      expect(samples_in(profile, nil, waiting)).to eq(samples_in(profile, :fetch, waiting)).and be_any
    end

    it "can be limited to one fiber and those that it starts" do
      profile = took = nil
      scheduled do
        Fiber.schedule { 10.times { job.query(0.01) && job.render(0.02) } }
        took = 0.0
        profile = Profiler.profile(interval_ms: 1, fibers: :current) do
          done = Queue.new
          Fiber.schedule { done << 5.times { job.fetch(0.01) && took += clocked { job.parse(0.01) }[:cpu] } }
          job.pop(done)
        end
      end
      expect(samples_in(profile, :render) + samples_in(profile, :query)).to be_empty
      expect(profile.threads.find { _1.id == Thread.current.object_id }.cpu_ns / 1e9).to be_between(took, took + 0.04)
      expect(%i[fetch pop].map { seconds_in(profile, _1, :wall, waiting) }).to all(be > 0.04)
    end
  end

  describe "under a scheduler that resumes them" do
    def scheduled(&) = SmallScheduler.run(&)
    def sleep_for_ever = job.descend(0) { sleep }

    it_behaves_like "waits under a scheduler"

    it "keeps the waits of abandoned fibers, and lets them be collected" do
      alive = ObjectSpace::WeakMap.new
      profile = Profiler.profile do
        scheduled do
          200.times { alive[Fiber.schedule { Profiler.with_labels(task: "lost") { sleep_for_ever } }] = true }
          sleep 0.05
          3.times { GC.start }
          expect(alive.size).to be < 20
        end
      end
      expect(seconds_in(profile, :descend, :wall, { **waiting, "task" => "lost" }))
        .to be_between(200 * 0.045, 200 * profile.duration_ns / 1e9)
    end

    it "ends the wait of a fiber that goes on as a blocking one" do
      skip "Fiber.blocking came with Ruby 3.2" if RUBY_VERSION < "3.2"
      took = nil
      profile = Profiler.profile do
        took = clocked { scheduled { Fiber.blocking { job.descend(0) { Fiber.scheduler.kernel_sleep(0.02) } } } }
        sleep 0.1
      end
      expect(seconds_in(profile, :descend, :wall, waiting)).to be_between(0.019, took[:wall])
    end

    it "finds a waiting fiber again after a session with exact: false" do
      profile = nil
      gate = Queue.new
      scheduled do
        Profiler.start
        Fiber.schedule { job.pop(gate) }
        Profiler.profile(exact: false) { nil } && sleep(0.05)
      ensure
        profile = Profiler.stop
        gate << 1
      end
      expect(seconds_in(profile, :pop, :wall, waiting)).to be_between(0.049, profile.duration_ns / 1e9)
    end

    it "ends the waits of a thread's fibers with that thread" do
      fiber = lived = nil
      profile = Profiler.profile do
        lived = clocked { Thread.new { scheduled { (fiber = Fiber.schedule { sleep_for_ever }) && sleep(0.05) } }.join }
        sleep 0.2
      end
      expect(seconds_in(profile, :descend, :wall, waiting)).to be_between(0.045, lived[:wall])
      expect(fiber).to be_alive
    end
  end

  describe "under the async gem", :tools do
    def scheduled(&)
      require "async"
      Async(&).wait
    end

    it_behaves_like "waits under a scheduler"

    it "counts an Enumerator's wait once, under its resumer" do
      skip "on Ruby 3.1, an Enumerator's fiber blocks its thread" if RUBY_VERSION < "3.2"
      took = nil
      profile = Profiler.profile do
        scheduled do
          rows = Enumerator.new { |out| job.descend(0) { out << job.query(0.05) } }
          took = clocked { rows.next }[:wall]
          job.fetch(0.2)
        end
      end
      expect(seconds_in(profile, :descend, :wall, waiting)).to be_between(0.04, took)
      expect(samples_in(profile, "Enumerator#next", waiting)).to eq(samples_in(profile, :query, waiting))
    end
  end
end
