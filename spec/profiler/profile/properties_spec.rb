# frozen_string_literal: true

require "open3"
require "stringio"
require "tmpdir"

# `--seed` repeats a run.
RSpec.describe Profiler::Profile, "with random contents" do
  let(:random) { Random.new(RSpec.configuration.seed) }

  def generate(count) = Array.new(count) { RandomProfile.new(random.rand(2**32)) }
  def valued(summary) = summary.reject { |_key, values| values.values.all?(&:zero?) }

  it "loads all that it wrote" do
    header = %i[sample_types default_sample_type started_at duration_ns period_ns comments totals]
    generate(60).each do |given|
      profile = given.profile
      loaded = described_class.parse(profile.to_pprof)
      expect(RandomProfile.summary(loaded)).to eq given.expected
      expect(loaded).to have_attributes(header.to_h { |name| [name, profile.public_send(name)] })
    end
  end

  it "conserves every sample's values in a merge" do
    sum = ->(left, right) { left.merge(right) { |_type, one, other| one + other } }
    generate(45).each_slice(3) do |given|
      given << given.first
      merged = described_class.merge(given.map(&:profile))
      zeros = merged.totals.transform_values { 0 }
      expected = given.map(&:expected).reduce { |all, one| all.merge(one) { |_key, *pair| sum.call(*pair) } }
      expect(valued(RandomProfile.summary(merged))).to eq valued(expected.transform_values { zeros.merge(_1) })
      expect(merged.totals).to eq given.map { _1.profile.totals }.reduce(&sum)
    end
  end

  describe "and damaged bytes" do
    def mutate(bytes)
      bytes.dup.tap do |copy|
        random.rand(1..3).times { copy[random.rand(copy.size), [1, 1, 1, 0, 5].sample(random:)] = random.bytes(1) }
      end
    end

    def outputs(bytes)
      profile = described_class.parse(bytes)
      profile.threads
      %i[folded speedscope firefox].map { |format| StringIO.new("".b).tap { profile.write(_1, format:) }.string }
    rescue Profiler::Profile::FormatError
      nil
    end

    it "either refuses them or writes valid UTF-8 in every format" do
      results = generate(20).map { _1.builder.to_bytes }.flat_map { |bytes| Array.new(30) { outputs(mutate(bytes)) } }
      expect(results).to include(nil, an_instance_of(Array))
      expect(results.compact.flatten.reject { _1.force_encoding("UTF-8").valid_encoding? }).to be_empty
    end
  end

  it "survives the failure of each allocation in turn, and leaks nothing", :tools do
    Dir.mktmpdir do |directory|
      program = File.join(directory, "failing_malloc")
      system(*PprofProgram.command("cc", "failing_malloc", program, "-fsanitize=address,undefined",
                                   "-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc"), exception: true)
      input = described_class.merge(generate(2).map(&:profile) << RandomProfile.new(1).profile).to_pprof
      output, status = Open3.capture2e(program, stdin_data: input, binmode: true)
      expect(status).to be_success, output
      expect(Integer(output)).to be > 100
    end
  end
end
