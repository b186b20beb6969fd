# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "Names in any encoding" do
  include Hazard

  let(:script) { <<~'RUBY' }
    names = ["emoji_\u{1F525}", "sjis_\u65E5\u672C".encode("Shift_JIS"), "latin_\u00E9".encode("ISO-8859-1"),
             "wide_\u00FC".encode("UTF-16LE"), "marked_\u00FC".encode("UTF-16"), "broken_\xFF\xFE".dup.force_encoding("UTF-8"),
             "binary_\xE9".b, "half_\x82".dup.force_encoding("Shift_JIS"), "seven_+AOk-".dup.force_encoding("UTF-7")]
    sleepers = []
    profile = Profiler.profile(interval_ms: 1, **FEATURES) do
      names.each do |name|
        plain = name.encoding.ascii_compatible?
        method = plain && name.valid_encoding? ? "method_".encode(name.encoding) + name : "unnamed"
        owner = Class.new { class_eval("def #{method} = yield", plain ? "file_".encode(name.encoding) + name : "file") }
        Object.const_set("Class_".encode(name.encoding) + name, owner) unless method == "unnamed"
        sleepers << Thread.new do
          Thread.current.name = name if plain
          Profiler.with_labels(name => name) do
            Profiler.with_trace(endpoint: name) { owner.new.send(method) { burn(0.015) || sleep } }
          end
        end
      end
      wait_until { sleepers.all?(&:stop?) }
    end
    %w[pb.gz firefox.json speedscope.json folded html txt].zip(%i[pprof firefox speedscope folded html text]) do |extension, format|
      profile.write("out.#{extension}", format:)
    end
    sleepers.all?(&:alive?)
  RUBY

  { "a UTF-8 locale" => [{ "LC_ALL" => "C.UTF-8" }, []],
    "LANG=C" => [{ "LC_ALL" => "C", "LANG" => "C" }, []],
    "default_internal" => [{ "LC_ALL" => "C" }, %w[-E ISO-8859-1:Shift_JIS]] }.each do |setting, (env, flags)|
    it "are valid UTF-8 in every output, and converted where they can be, under #{setting}" do
      expect(survive(script, env:, flags:)).to have_attributes(result: true, log: "")
      texts = Dir[path("out.*")].grep_v(/\.gz\z/).map { |file| File.read(file, encoding: "UTF-8") }
      expect(texts).to match [be_valid_encoding] * 5

      samples = Profiler::Profile.load(path("out.pb.gz")).samples
      names = samples.flat_map(&:frames).flat_map { |frame| [frame.name, frame.file] }
      expect(names).to include("Class_sjis_日本#method_sjis_日本", "Class_emoji_🔥#method_emoji_🔥", /file_latin_é/)
      ["thread name", "trace endpoint"].each do |key|
        expect(samples.map { |sample| sample.labels[key] }).to include("emoji_🔥", "sjis_日本", "latin_é", "broken_��")
      end
      expect(samples.flat_map { |sample| sample.labels.to_a }).to include(%w[wide_ü wide_ü], %w[marked_ü marked_ü])
      expect(File.read(path("out.folded"), encoding: "UTF-8")).to include("method_sjis_日本")
    end
  end
end
