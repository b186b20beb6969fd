# frozen_string_literal: true

require "json"
require "tmpdir"

# What the page does with its data is in spec/profiler/viewer.
RSpec.describe "The HTML format" do
  let(:html) { Profiler.const_get(:Formats)::Html }
  let(:directory) { Dir.mktmpdir }

  after { FileUtils.remove_entry(directory) }

  def profile_of(*files)
    ProfileBuilder.build { |builder| builder.sample(files.map { |file| { name: "run", file:, line: 1 } }, cpu: 1) }
  end

  def write(name, text)
    path = File.join(directory, name)
    FileUtils.mkdir_p(File.dirname(path))
    path.tap { File.write(path, text) }
  end

  def files_in(profile, **options) = JSON.parse(html.new(profile, **options).data_json).fetch("files")

  it "is chosen by the extension, and lets only its own script and style apply, by a nonce that is new each time" do
    nonces = Array.new(2) do
      profile_of("app.rb").write("#{directory}/profile.HTML")
      page = File.read("#{directory}/profile.HTML", encoding: "UTF-8")
      page[/<script type="module" nonce="(\h{32})">/, 1].tap do |nonce|
        expect(page).to start_with("<!doctype html>")
          .and include(%(content="default-src 'none'; script-src 'nonce-#{nonce}'; style-src 'nonce-#{nonce}';))
      end
    end
    expect(nonces.uniq.size).to eq(2)
  end

  it "embeds Ruby sources and no other file" do
    page = html.new(profile_of(write("app.rb", "ruby_text"), write("notes.txt", "other_text"))).render
    expect(page).to include("ruby_text")
    expect(page).not_to include("other_text")
  end

  it "stops embedding after 16 MiB, and serves the application first" do
    gems = Array.new(17) { |index| write("gems/big-1.0/#{index}.rb", "#{"#" * ((1 << 20) - 1)}\n") }
    embedded = files_in(profile_of(write("app.rb", "run"), *gems)).select { |file| file["lines"] }
    expect(embedded.size).to eq 17
    expect(embedded.last).to include("lines" => ["run"])
  end

  it "shortens paths" do
    paths = ["#{directory}/app/user.rb", "/x/ruby/gems/3.4.0/gems/rack-3.1.0/lib/rack.rb", "/x/lib/ruby/3.4.0/set.rb"]
    expect(files_in(profile_of(*paths), source_directory: directory).map { |file| file["name"] })
      .to contain_exactly("app/user.rb", "rack-3.1.0/lib/rack.rb", "set.rb")
  end

  it "works after the program has removed its working directory" do
    Dir.chdir(File.dirname(write("gone/file", ""))) do |gone|
      FileUtils.remove_entry(gone)
      expect(files_in(profile_of("app.rb"))).to match [include("name" => "app.rb", "lines" => nil)]
    end
  end

  it "takes names that are not valid text" do
    profile = ProfileBuilder.build do |builder|
      builder.sample([{ name: "a\xFF".b, file: "b\xFF\0.rb".b }], labels: { "c\xFF".b => "d\xFF".b })
    end
    expect(html.new(profile, baseline: profile).render).to include("a\uFFFD", "b\uFFFD", "c\uFFFD", "d\uFFFD")
  end

  it "refuses a baseline with no sample type in common" do
    baseline = ProfileBuilder.build(sample_types: { cpu: "cycles" })
    expect { html.new(profile_of("app.rb"), baseline:).render }.to raise_error(Profiler::Error, /no sample type/)
  end
end
