# frozen_string_literal: true

require "pty"
require "zlib"

RSpec.describe "profiler" do
  include_context "with the command line"

  it "prints its version" do
    out, err, status = profiler("version")
    expect([out, err, status.exitstatus]).to eq(["profiler #{Profiler::VERSION}\n", "", 0])
    expect(output_of("--version")).to eq(out)
  end

  %w[run report annotate diff serve version].each do |command|
    it "has help for #{command}" do
      expect(output_of("--help")).to match(/^  #{command} +\w/)
      expect(output_of(command, "--help")).to start_with("Usage: profiler #{command}")
    end
  end

  {
    [] => "name a command", %w[frobnicate] => "unknown command: frobnicate", %w[report] => "name a profile",
    %w[report --colour x] => "invalid option: --colour", %w[report -n 0 x] => "-n 0 (the least is 1)",
    %w[report --label tenant x] => "KEY=VALUE", %w[report --format svg x] => "use pprof, firefox",
    %w[diff x] => "two profile files", %w[diff --fail-above lots x y] => "a percentage",
    %w[annotate --source-directory nowhere x] => "not a directory", %w[run] => "name a command to profile",
    %w[serve --port 70000 -- ruby] => "--port 70000"
  }.each do |arguments, cause|
    it "refuses `#{arguments.join(" ")}` in one line, with status 2" do
      expect(profiler_here(*arguments)).to match(["", a_string_matching(/\Aprofiler: .*#{Regexp.escape(cause)}.*\n\z/),
                                                  2])
    end
  end

  describe "given a bad file" do
    let(:good) { ProfileBuilder.build { |builder| builder.sample(["work app.rb:1"], cpu: 5) }.to_pprof }

    before do
      write_file("good.pb.gz", good)
      write_file("empty.pb.gz", "")
      write_file("cut.pb.gz", good[0..-20])
      write_file("foreign.pb.gz", Zlib.gzip('{"meta": {}}'))
      File.open(path("huge.pb.gz"), "w") { |file| file.truncate(2**32) }
      Dir.mkdir(path("folder.pb.gz"))
    end

    [%w[report], %w[annotate], %w[diff good.pb.gz]].each do |command|
      it "names it and the cause in one line, for #{command.first}" do
        %w[empty cut foreign huge folder missing].each do |name|
          expect(profiler_here(*command, "#{name}.pb.gz")).to match(["", /\Aprofiler: #{name}\.pb\.gz: \w.+\n\z/, 1])
        end
      end
    end
  end

  describe "on a terminal" do
    before { write_profile("a.pb.gz") { |builder| builder.sample(["work app.rb:1"], cpu: ms(5)) } }

    def on_terminal(env)
      PTY.open do |screen, terminal|
        system({ "TERM" => "xterm", **env }, *executable, "report", path("a.pb.gz"), out: terminal, err: terminal)
        screen.readpartial(65_536)
      end
    end

    it "shows colour and progress there, and nowhere else" do
      expect(on_terminal("NO_COLOR" => nil)).to include("\e[1m", "Reading a.pb.gz...")
      expect(on_terminal("NO_COLOR" => "1")).not_to match(/\e\[\d+m/)
      expect(profiler_here("report", "a.pb.gz")).to match([satisfy { |out| !out.include?("\e") }, "", 0])
    end
  end

  it "takes names and labels that are not ASCII under LANG=C" do
    write_profile("é.pb.gz") { |builder| builder.sample(["Café#thé é.rb:1"], cpu: ms(5), labels: { "t" => "é" }) }
    out, err, = profiler("report", "--label", "t=é", "--method", "thé", "é.pb.gz", env: { "LC_ALL" => "C" })
    expect([out, err]).to match([include("Café#thé"), ""])
  end

  it "is silent when its reader has gone" do
    write_profile("a.pb.gz") { |builder| builder.sample(["work app.rb:1"], cpu: ms(5)) }
    IO.pipe do |reader, writer|
      reader.close
      system(*executable, "report", path("a.pb.gz"), out: writer, err: path("errors"))
    end
    expect([Process.last_status.exitstatus, File.read(path("errors"))]).to eq([141, ""])
  end
end
