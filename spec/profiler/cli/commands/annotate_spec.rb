# frozen_string_literal: true

RSpec.describe "profiler annotate" do
  include_context "with the command line"

  let(:source) { (1..20).map { |number| "line_#{number}\n" }.join }

  def frame(file, line) = { name: "work", file:, line: }

  def annotate(file, *options)
    write_profile("a.pb.gz") { |builder| builder.sample([frame(file, 1)], cpu: ms(50)) }
    output_of("annotate", "a.pb.gz", *options)
  end

  it "puts CPU, wall time and allocations beside the lines, the hottest file first" do
    cool = write_file("a_cool.rb", source)
    hot = write_file("hot.rb", source)
    write_profile("a.pb.gz", sample_types: %i[samples cpu wall alloc_objects]) do |builder|
      builder.sample(["String#*", frame(hot, 3), frame(hot, 3), frame(cool, 9)], cpu: ms(80), wall: ms(90),
                                                                                 alloc_objects: 1234)
      builder.sample([frame(cool, 9)], cpu: ms(20), wall: ms(20))
    end
    expect(output_of("annotate", "-C", "1", "a.pb.gz").lines.map { _1.split.join(" ") }).to eq(
      ["hot.rb CPU 80 ms (80.0%), Wall 90 ms (81.8%), Allocations 1,234 (100.0%)",
       "CPU self total Wall self total Allocations Line", "2 line_2",
       "80 ms 80 ms 90 ms 90 ms 1,234 3 line_3", "4 line_4", "",
       "a_cool.rb CPU 20 ms (20.0%), Wall 20 ms (18.2%)",
       "CPU self total Wall self total Allocations Line", "8 line_8",
       "20 ms 100 ms 20 ms 110 ms 9 line_9", "10 line_10"]
    )
    expect(output_of("annotate", "--file", "cool", "a.pb.gz")).not_to include("hot.rb")
  end

  it "finds another machine's sources under --source-directory" do
    write_file("checkout/app/models/user.rb", "the_model\n")
    write_file("checkout/user.rb", "another_file\n")
    file = "/srv/releases/42/app/models/user.rb"
    expect(annotate(file)).to include("50 ms", "--source-directory")
    expect(annotate(file, "--source-directory", "checkout")).to include("the_model")
  end

  it "shows Ruby sources only" do
    secret = write_file("secrets.yml", "hunter2\n")
    File.symlink(secret, path("link.rb"))
    File.mkfifo(path("pipe.rb"))
    write_file("large.rb", "hunter2\n#{"#" * (3 << 20)}")
    [secret, path("link.rb"), path("pipe.rb"), path("large.rb"), "#{secret}\0.rb"].each do |file|
      expect(annotate(file)).to include("No Ruby source").and(satisfy { |out| !out.include?("hunter2") })
    end
    expect(annotate(write_file("tool", "#!/usr/bin/env ruby\n"))).to include("#!/usr/bin/env ruby")
  end

  it "reads a source with a byte order mark or CRLF as the clean one" do
    clean = annotate(write_file("a.rb", source))
    expect(annotate(write_file("a.rb", "\uFEFF#{source.gsub("\n", "\r\n")}"))).to eq(clean)
  end

  it "keeps escape codes and broken bytes in a source as text" do
    expect(annotate(write_file("a.rb", "puts '\e[2J\xE9'\n"))).to include("puts '\\e[2J\uFFFD'")
  end

  it "reads a source in the encoding of its magic comment" do
    { "iso-8859-1" => "café", "Shift_JIS" => "表示" }.each do |encoding, word|
      expect(annotate(write_file("a.rb", "# -*- coding: #{encoding} -*-\nputs '#{word}'\n".encode(encoding))))
        .to include("puts '#{word}'")
    end
  end

  it "finds a source whose name is not UTF-8" do
    expect(annotate(write_file("caf\xE9.rb", "the_source\n"))).to include("the_source")
  end

  it "keeps the time of a line that the file no longer has" do
    expect(annotate(write_file("a.rb", ""))).to include("has changed").and match(/50 ms +50 ms +1  work/)
  end

  it "fails when the profile has no lines" do
    write_profile("a.pb.gz") { |builder| builder.sample([{ address: 1, library: "x" }], cpu: 1) }
    expect(profiler_here("annotate", "a.pb.gz")).to match(["", /no source lines/, 1])
  end
end
