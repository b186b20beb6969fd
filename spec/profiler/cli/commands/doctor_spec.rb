# frozen_string_literal: true

RSpec.describe "profiler doctor" do
  include_context "with the command line"

  # What follows each feature's name.
  def findings(*arguments, **options)
    out, err, status = profiler("doctor", *arguments, **options)
    expect([out, err, status]).to match([start_with("profiler #{Profiler::VERSION} on ruby #{RUBY_VERSION}"), "",
                                         be_success])
    out.scan(/^  (\S.*?)  +((?:on|off) .*)/).to_h
  end

  it "shows what works here, and leaves no file" do
    expect(findings).to include(
      "exact samples" => /\Aon /, "trigger" => /\Aon .*SIGPROF/, "clock" => /\Aon /, "fibers" => /\Aon /,
      "native frames" => /\Aon /, "GVL waits" => RUBY_VERSION.start_with?("3.1") ? /\Aoff .*3\.2/ : /\Aon /,
      "Ractors" => RUBY_VERSION.match?(/\A3\.[12]\./) ? /\Aoff .*3\.3/ : /\Aon /
    )
    expect(Dir.children(directory)).to be_empty
  end

  it "says why the libraries that it is told to load turn features off" do
    write_file("mysql2/mysql2.rb", "")
    write_file("ractor.rb", "Warning[:experimental] = false; $ractor = Ractor.new { Ractor.receive }")

    expect(findings("-r", "./mysql2/mysql2", "--require", "./ractor")).to include(
      "trigger" => /\Aoff .*mysql2 is loaded/, "native frames" => "off  they need SIGPROF", "memory" => /\Aoff .*Ractor/
    )
  end

  it "says why samples are not exact, and that fibers depend on them" do
    write_file("patch.rb", "Kernel.singleton_class.undef_method(:binding)")

    expect(findings("-r", "./patch"))
      .to include("exact samples" => /\Aoff .*next safepoint/, "fibers" => "off  they need exact samples")
  end

  it "names a library that does not load" do
    expect(profiler_here("doctor", "-r", "./missing"))
      .to match(["", %r{\Aprofiler: cannot load \./missing: .*LoadError.\n\z}, 1])
  end
end
