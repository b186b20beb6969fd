# frozen_string_literal: true

RSpec.describe "The viewer's flame graph", :tools do
  include_context "with the viewer"

  let(:profile) do
    main = "main app.rb:1"
    json = "JSON.dump /x/gems/json-2.9.1/lib/json.rb:3"
    build do |builder|
      builder.sample([json, "render app.rb:5", main], cpu: 30 * ms)
      builder.sample([json, "render app.rb:6", main], cpu: 10 * ms)
      builder.sample([json, "log app.rb:9", main], cpu: 20 * ms)
      builder.sample([{ name: "deflate", library: "libz.so", address: 1 }, "Zlib.gzip", main], cpu: 25 * ms)
      builder.sample([main], cpu: 15 * ms)
    end
  end

  before { show(profile) }

  it "draws each method as wide as its share, heaviest first" do
    expect(browser.flame).to eq [%w[all], %w[main], %w[render Zlib.gzip log],
                                 ["JSON.dump", "deflate [native]", "JSON.dump"]]
    left, middle, right = %w[render Zlib.gzip log].map { |name| browser.frame(name)[:x] }
    expect((middle - left).fdiv(right - middle)).to be_within(0.01).of(40.0 / 25)
    expect(browser.tooltip("render")).to eq ["render", "40 ms (40.0%)", "app.rb:1"]
  end

  it "drops the class from a name that does not fit, and never cuts one down to a file's extension" do
    names = ["#{"Long" * 30}#total", "<top (required)> (#{"long/" * 30}boot.rb)", "app/#{"long/" * 30}index.html.erb"]
    show(build { |builder| names.each { |name| builder.sample([{ name:, file: "app.rb", line: 1 }], cpu: 10 * ms) } })
    expect(browser.flame.last).to contain_exactly("total", start_with("<top (required)>"), start_with("app/long"))
  end

  it "loads nothing but its own file" do
    expect(browser.call(:drain)).to match(problems: [], requests: all(start_with("file://")))
  end

  it "zooms on a click and back on Escape" do
    browser.click_frame("log")
    expect(browser.flame).to eq [%w[all], %w[main], %w[log], %w[JSON.dump]]
    browser.press("Escape")
    expect(browser.flame[2]).to eq %w[render Zlib.gzip log]
  end

  it "inverts, so that a method's callers hang under its self time" do
    browser.click("#invert")
    expect(browser.flame.first(3)).to eq [%w[all], ["JSON.dump", "deflate [native]", "main"], %w[render log Zlib.gzip]]
    expect(browser.tooltip("JSON.dump")).to include "60 ms (60.0%)"
    expect(browser.tooltip("log")).to include "20 ms (20.0%)"
  end

  it "searches by text, file or pattern, and counts a stack with two matches once" do
    { "json" => "60.0%", "app.rb" => "100.0%", "/^(log|json)/" => "60.0%", "/(/" => "0.0%" }.each do |query, share|
      browser.fill("#search", query)
      expect(browser.text("#matches")).to eq "#{share} matched"
    end
  end

  it "highlights the frames that match" do
    browser.fill("#search", "render")
    highlighted = browser.painted.select { |label| label[:color] == [0xff, 0xe1, 0x4d] }
    expect(highlighted.map { |label| label[:text] }).to eq %w[render]
  end

  it "colours the application, gems, C methods and native frames apart" do
    strongest = ["main", "JSON.dump", "deflate [native]"].map do |name|
      browser.frame(name)[:color].each_with_index.max.last
    end
    expect(strongest).to eq [0, 1, 2]
    expect(browser.frame("Zlib.gzip")[:color].minmax.reverse.inject(:-)).to be < 30
  end

  it "hides native frames and gems, and gives their time to the caller" do
    browser.press("n")
    browser.click("#origins [value=gem]")
    expect(browser.flame).to eq [%w[all], %w[main], %w[render Zlib.gzip log]]
    expect(method_table).to include("Zlib.gzip" => ["25 ms", "25 ms"], "render" => ["40 ms", "40 ms"])
  end

  it "works from the keyboard" do
    browser.press(*%w[ArrowDown ArrowDown ArrowRight ArrowRight ArrowLeft Enter])
    expect(browser.flame[2]).to eq %w[Zlib.gzip]
    expect(browser.texts("#inspector > *").first(3)).to eq ["Zlib.gzip", "Self 0 (0.0%)", "Total 25 ms (25.0%)"]
    browser.press(*%w[/ l o g Enter 2])
    expect(browser.rows("#methods").map { |row| row[2].last }).to eq %w[log]
    browser.press("?")
    expect(browser.visible?("#help")).to be true
  end

  it "scrolls to a method that is found from the table, and zooms until its name shows" do
    stack = ["needle", *Array.new(80) { "step#{_1}" }]
    show(build { _1.sample(stack, cpu: ms).sample(%w[wide], cpu: 900 * ms) }, at: "view=methods")
    browser.click("#methods td button", "needle")
    browser.click("#find-selected")
    expect(browser.frame("needle")[:y]).to be_between(*browser.box("#flame").values_at(:top, :bottom))
  end

  it "follows the system's theme, and switches on request", if: ViewerBrowser::NAME == "chromium" do
    light = browser.frame("main")[:color]
    browser.call(:preferTheme, "dark")
    expect(browser.frame("main")[:color].sum).to be < light.sum - 100
    browser.press("t")
    expect(browser.frame("main")[:color]).to eq light
  ensure
    browser.call(:preferTheme, "light")
  end
end
