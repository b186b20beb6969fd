# frozen_string_literal: true

RSpec.describe "The viewer's annotated source", :tools do
  include_context "with the viewer"

  let(:directory) { Dir.mktmpdir }
  let(:profile) do
    build do |builder|
      walk = "walk /srv/app/tree.rb:2"
      builder.sample(["Array#sort", "walk /srv/app/tree.rb:3", walk, walk, "main /srv/app/main.rb:400"], cpu: 30 * ms)
      builder.sample(["Integer#times <internal:numeric>:9", walk, walk, "main /srv/app/main.rb:400"], cpu: 10 * ms)
      builder.sample(["main /srv/app/main.rb:9999"], cpu: ms)
    end
  end

  before do
    File.write("#{directory}/tree.rb", "def walk\n  walk\n  sort # </script><b>é\nend\n")
    File.write("#{directory}/main.rb", "#{"\n" * 399}walk\n")
    show(profile, source_directory: directory)
  end

  after { FileUtils.remove_entry(directory) }

  it "opens the hottest file, charges built-in methods to their caller and counts a recursive line once" do
    browser.press("3")
    expect(browser.texts("#files button")).to eq %w[97.6%/srv/app/tree.rb 2.4%/srv/app/main.rb]
    expect(browser.rows("#code").map { |row| row.map(&:join) }).to eq [
      ["", "", "1", "def walk"], ["10 ms", "40 ms", "2", "  walk"],
      ["30 ms", "30 ms", "3", "  sort # </script><b>é"], ["", "", "4", "end"]
    ]
  end

  it "goes from a frame to its hottest line" do
    browser.click_frame("main")
    browser.click("#show-source")
    expect(browser.texts("#code .selected td")).to eq ["", "40 ms", "400", "walk"]
    expect(browser.box("#code .selected")[:y]).to be_between(100, 700)
  end

  it "ranks the lines, narrows them to a search, and follows the method that is chosen" do
    browser.press("3")
    expect(browser.texts("#lines button"))
      .to eq %w[73.2%/srv/app/tree.rb:3 24.4%/srv/app/tree.rb:2 2.4%/srv/app/main.rb:9999]
    opened = ["main", "Array#sort", "Integer#times"].map do |name|
      browser.press("2")
      browser.click("#methods td button", name)
      browser.press("3")
      browser.texts("#code th:last-child, #code .selected .muted")
    end
    expect(opened).to eq [%w[/srv/app/main.rb 400], %w[/srv/app/tree.rb 3], %w[/srv/app/tree.rb 2]]
    browser.fill("#search", "main.rb")
    expect(browser.texts("#files button")).to eq %w[100.0%/srv/app/main.rb]
  end

  it "gives the figures of a file whose text it does not have" do
    show(build { _1.sample(["mail /srv/app/mail.text.erb:7"], cpu: 5 * ms) }, at: "view=source")
    expect(browser.texts("#code td, #code .warning")).to match [/does not hold this file's text/, "5 ms", "5 ms", "7",
                                                                "mail"]
  end

  it "warns of a file that was modified after the profile began, and of no other" do
    warnings = [-60, 60].map do |seconds|
      File.utime(Time.now, profile.started_at + seconds, "#{directory}/tree.rb")
      show(profile, source_directory: directory, at: "view=source")
      browser.text("#code .warning")
    end
    expect(warnings).to match [nil, /was modified after the profile began/]
  end
end
