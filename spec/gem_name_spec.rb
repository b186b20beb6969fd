# frozen_string_literal: true

require "rubygems/package"
require "socket"

RSpec.describe "the gem's name, which an unrelated gem has on rubygems.org" do
  include UserProgram

  it "comes with a source in every example" do
    pages = Dir.glob(%w[*.md {docs,bench}/*.md examples/**/{*.md,Gemfile}], base: UserProgram::ROOT)
    lines = pages.flat_map do |page|
      File.readlines(File.join(UserProgram::ROOT, page), encoding: "UTF-8").map { |line| "#{page}: #{line}" }
    end
    examples = lines.grep(/(\bgem[ (]\s*["']|\bgem install .*?|\bbundle add .*?)profiler(["'`\s]|$)/)

    expect(examples).to include(start_with("README.md"))
    expect(examples.reject { _1.sub(/ # .*/, "").match?(/\b(path|git|source): "|--(path|git|source)\b/) }).to eq []
  end

  it "cannot be pushed to a gem server" do
    Dir.mktmpdir do |home|
      gem = File.join(home, "profiler.gem")
      run!("gem", "build", "profiler.gemspec", "--output", gem, chdir: UserProgram::ROOT)
      # This is also where `gem push` goes when it is given no host.
      expect(Gem::Package.new(gem).spec.metadata["allowed_push_host"]).to end_with(".invalid")

      TCPServer.open("127.0.0.1", 0) do |server|
        out, err, status = capture("gem", "push", gem, "--host", "http://127.0.0.1:#{server.addr[1]}",
                                   env: { "HOME" => home, "GEM_HOST_API_KEY" => "none" })

        expect([out + err, status.success?]).to match [include("is not allowed by the gemspec"), false]
        expect(server.accept_nonblock(exception: false)).to be :wait_readable
      end
    end
  end
end
