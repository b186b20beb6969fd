# frozen_string_literal: true

require "zlib"

RSpec.describe "a command that is given another format than pprof" do
  include_context "with the command line"

  def complaint(name)
    out, err, status = profiler_here("report", name)
    expect([out, status, err.lines.size]).to eq ["", 1, 1]
    expect(err).to include("#{name}: ", "reads pprof files", "`profiler run")
    err
  end

  def record_with(library, code) = system(ruby, "-r#{library}", "-rjson", "-e", code, chdir: directory, exception: true)

  { "firefox" => "a Firefox Profiler file", "speedscope" => "a speedscope file", "folded" => "folded stacks",
    "html" => "an HTML page", "text" => "a text report" }.each do |format, name|
    it "names our own #{format} export, gzipped or not" do
      write_profile("a.pb.gz") { _1.sample(["work a.rb:1", "main a.rb:2"], cpu: ms(9), wall: ms(9)) }
      export = output_of("report", "--format", format, "a.pb.gz")
      write_file("export", export)
      write_file("export.gz", Zlib.gzip(export))
      expect([complaint("export"), complaint("export.gz")]).to all(include(name, "-o profile.pb.gz"))
    end
  end

  it "names StackProf's dumps" do
    record_with("stackprof", 'StackProf.run(out: "a.dump") { 1 }; File.write("a.json", StackProf.run { 1 }.to_json)')
    expect([complaint("a.dump"), complaint("a.json")]).to all(include("a StackProf dump"))
  end

  it "names Vernier's profiles", if: Gem.ruby_version >= Gem::Version.new("3.2.1") do
    record_with("vernier", 'Vernier.profile(out: "a.json.gz") { sleep 0.01 }')
    expect(complaint("a.json.gz")).to include("a Vernier profile")
  end

  it "names a .cpuprofile, and gives the same way out for any other file" do
    write_file("a.cpuprofile", '{"nodes":[{"id":1,"callFrame":{"functionName":"(root)"}}]}')
    write_file("notes.txt", "Dear reader,\n")
    expect([complaint("a.cpuprofile"), complaint("notes.txt")]).to match [/: a .cpuprofile/, /not a pprof/]
  end
end
