# frozen_string_literal: true

# The fixtures were recorded by commit 57a1026 with labels, a trace, the timeline, allocations, the heap and native
# frames. Never record them again: users keep files like them.
RSpec.describe "Profiles written by the released version" do
  include_context "with the command line"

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
