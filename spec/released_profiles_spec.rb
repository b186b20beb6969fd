# frozen_string_literal: true

# Never record these fixtures again: users keep files like them.
RSpec.describe "Profiles written by a released version" do
  include_context "with the command line"

  # Commit 57a1026 recorded them with labels, a trace, the timeline, allocations, the heap and native frames.
  describe "0.1.0" do
    {
      "3.1" => {
        header: { duration_ns: 140_713_078, started_at: Time.at(1_798_448_188, 748_752_119, :nanosecond),
                  comments: ["profiler format 1", "not measured: waiting for gvl"] },
        totals: { samples: 56, cpu: 119_971_107, wall: 279_920_822, alloc_objects: 176, inuse_objects: 125,
                  inuse_space: 46_209 },
        worker: { id: 200, cpu_ns: 119_075_817, wall_ns: 139_391_219, gc_ns: 0, gvl_wait_ns: nil,
                  blocked_ns: 20_315_138 },
        collection: { duration_ns: 1_684_370, end_timestamp_ns: 1_798_448_188_888_980_368, thread_id: 200 },
        counts: { "thread name" => 99, "allocation class" => 66, "tenant" => 60, "span id" => 50, "state" => 33,
                  "end_timestamp_ns" => 33 }
      },
      "3.4" => {
        header: { duration_ns: 114_835_996, started_at: Time.at(1_798_448_189, 69_471_093, :nanosecond),
                  comments: ["profiler format 1"] },
        totals: { samples: 45, cpu: 94_305_912, wall: 228_576_829, alloc_objects: 178, inuse_objects: 127,
                  inuse_space: 47_016 },
        worker: { id: 72, cpu_ns: 93_794_842, wall_ns: 113_950_075, gc_ns: 3_000_000, gvl_wait_ns: 80,
                  blocked_ns: 20_117_722 },
        collection: { duration_ns: 1_285_702, end_timestamp_ns: 1_798_448_189_183_979_124, thread_id: 72 },
        counts: { "thread name" => 94, "allocation class" => 62, "tenant" => 55, "span id" => 47, "state" => 32,
                  "end_timestamp_ns" => 32 }
      }
    }.each do |version, recorded|
      context "on Ruby #{version}" do
        let(:file) { File.expand_path("fixtures/released/ruby_#{version}.pb.gz", __dir__) }
        let(:profile) { Profiler::Profile.load(file) }

        it "keep their header and totals" do
          expect(profile).to have_attributes(**recorded[:header], totals: recorded[:totals], period_ns: 5_000_000,
                                                                  default_sample_type: :cpu, timeline?: true)
        end

        it "keep their threads and collections" do
          expect(profile.threads).to contain_exactly(have_attributes(name: "main"),
                                                     have_attributes(name: "worker", **recorded[:worker]))
          expect(profile.gc_events)
            .to match [anything, have_attributes(reason: "method", major?: true, **recorded[:collection])]
        end

        it "keep their labels" do
          expect(profile.samples.flat_map { _1.labels.keys }.tally).to include(recorded[:counts])
          expect(profile.samples.map(&:labels)).to include(
            include("tenant" => "acme", "span id" => 2, "local root span id" => (2**64) - 1,
                    "trace endpoint" => "GET /users", "allocation class" => "String")
          )
        end

        it "keep their Ruby and native frames" do
          expect(profile.samples.flat_map(&:frames)).to include(
            have_attributes(name: "App#compress", file: "/tmp/app/app.rb", line: 6, first_line: 6, native?: false),
            have_attributes(name: "deflate", library: end_with("/libz.so.1"), address: be_positive, native?: true)
          )
        end

        it "merge with a new profile" do
          fresh = Profiler.profile { sleep 0.001 }
          expect(Profiler::Profile.merge([profile, fresh]).totals)
            .to include(recorded[:totals].merge(fresh.totals) { |_type, old, new| old + new })
        end

        it "can be reported, compared and converted" do
          expect(json_of("report", file).fetch(:totals)).to include(recorded[:totals])
          expect(output_of("diff", "--fail-above", "1", file, file)).to include("cpu").or include("CPU")
          %w[firefox speedscope folded html text].each do |format|
            expect(output_of("report", "--format", format, file)).to include("App#compress")
          end
        end
      end
    end
  end

  # Commit 7401def recorded them with labels, four requests of six queries each, the timeline, allocations and the heap.
  # The figures are those that its own reader and report gave.
  describe "0.2.0" do
    {
      "3.1" => {
        duration_ns: 452_447_049, collection_ns: 32_932_633, query_time_ns: 157_068_509,
        totals: { samples: 125, cpu: 70_631_400, wall: 881_019_779, alloc_objects: 673, inuse_objects: 194,
                  inuse_space: 89_945, requests: 4, queries: 24 },
        worker: { cpu_ns: 69_594_487, wall_ns: 428_836_605, gc_ns: 9_000_000, gvl_wait_ns: nil,
                  blocked_ns: 359_242_118, cpu_wait_ns: 202_416_993 },
        latency: { p50_ns: 99_090_432, p99_ns: 121_110_528, mean_ns: 98_828_288 },
        slowest_ns: [120_611_272, 99_743_793, 99_321_270],
        counts: { "thread name" => 204, "allocation class" => 149, "tenant" => 150, "statement" => 25,
                  "end_timestamp_ns" => 55, "slow request duration_ns" => 32 }
      },
      "3.4" => {
        duration_ns: 272_162_250, collection_ns: 11_156_430, query_time_ns: 61_090_303,
        totals: { samples: 83, cpu: 98_012_730, wall: 538_604_795, alloc_objects: 669, inuse_objects: 193,
                  inuse_space: 90_344, requests: 4, queries: 24 },
        worker: { cpu_ns: 97_252_424, wall_ns: 266_659_642, gc_ns: 8_000_000, gvl_wait_ns: 1022,
                  blocked_ns: 164_886_556, cpu_wait_ns: 114_813_489 },
        latency: { p50_ns: 61_079_552, p99_ns: 77_070_336, mean_ns: 63_897_600 },
        slowest_ns: [76_989_495, 65_021_043, 61_061_859],
        counts: { "thread name" => 239, "allocation class" => 145, "tenant" => 190, "statement" => 34,
                  "end_timestamp_ns" => 94, "slow request duration_ns" => 63 }
      }
    }.each do |version, recorded|
      context "on Ruby #{version}" do
        let(:file) { File.expand_path("fixtures/released/0.2.0_ruby_#{version}.pb.gz", __dir__) }
        let(:profile) { Profiler::Profile.load(file) }
        # It has no live heap, because a merge would keep the later of the two.
        let(:fresh) do
          Profiler.profile(allocations: true, timeline: true) do
            Profiler.with_trace(endpoint: "GET /users") { sleep 0.001 }
          end
        end

        it "keep their totals, threads, collections and labels" do
          expect(profile).to have_attributes(**recorded.slice(:duration_ns, :totals), timeline?: true)
          expect(profile.threads).to include(have_attributes(name: "worker", **recorded[:worker]))
          expect(profile.gc_events.last).to have_attributes(reason: "method", duration_ns: recorded[:collection_ns])
          expect(profile.samples.flat_map { _1.labels.keys }.tally).to include(recorded[:counts])
        end

        it "keep their requests and queries" do
          expect(json_of("report", file)).to include(
            requests: [include(endpoint: "GET /users", count: 4, queries: 6, **recorded[:latency])],
            slowest_requests: recorded[:slowest_ns].map { include(duration_ns: _1) },
            queries: [include(statement: "SELECT * FROM users WHERE id = ?", file: "/tmp/app/app.rb", line: 10,
                              count: 24, time_ns: recorded[:query_time_ns], n_plus_one: true)]
          )
        end

        it "merge with a new profile" do
          expect(Profiler::Profile.merge([profile, fresh]).totals)
            .to include(recorded[:totals].merge(fresh.totals) { |_type, old, new| old + new })
        end

        it "are reported together with a new profile" do
          fresh.write(path("new.pb.gz"))
          expect(json_of("report", file, path("new.pb.gz")))
            .to include(requests: [include(endpoint: "GET /users", count: 5)], queries: [include(count: 24)])
        end

        it "can be compared and converted" do
          expect(output_of("diff", "--per-request", "--fail-above", "1", file, file)).to include("GET /users")
          %w[firefox speedscope folded html text].each do |format|
            expect(output_of("report", "--format", format, file)).to include("Shop#price")
          end
        end
      end
    end
  end
end
