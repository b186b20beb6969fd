# frozen_string_literal: true

RSpec.describe "The viewer's state", :tools do
  include_context "with the viewer"

  let(:profile) do
    build do |builder|
      { 1 => "web", 2 => "job" }.each do |id, name|
        labels = { "thread id" => id, "thread name" => name }
        builder.sample(%w[dump render main], cpu: 30 * ms, wall: 40 * ms, labels:)
        builder.sample(%w[write log main], cpu: 15 * ms, wall: 20 * ms, labels:)
        builder.sample(%w[dump log main], cpu: 5 * ms, wall: 10 * ms, labels:)
      end
    end
  end

  def view = [browser.flame, *browser.texts("#total, #matches, #thread :checked")]

  it "gives the same view after a reload and from a copied URL, and steps back and forth" do
    show(profile, at: "")
    start = view
    browser.click_frame("log")
    browser.choose("#thread", "job #2")
    browser.click("#metrics [value=wall]")
    browser.fill("#search", "dump")
    chosen = [[%w[all], %w[main], %w[log], %w[write dump]], "job #2", "71.4% matched",
              "70 ms Wall · 50.0% of the profile"]
    expect(view).to match_array chosen

    browser.probe(:travel, -4)
    expect(view).to eq start
    browser.probe(:travel, 4)
    browser.call(:reload)
    expect(view).to match_array chosen
    show(profile, at: URI(browser.url).fragment)
    expect(view).to match_array chosen
  end

  it "keeps the zoom through an inversion, with keys that work after a click on a control" do
    show(profile)
    browser.click_frame("log")
    browser.click("#invert")
    expect(browser.flame).to eq [["all inside log"], %w[write dump], %w[log log], %w[main main]]
    expect(browser.tooltip("dump")).to include "10 ms (10.0%)"
    browser.choose("#thread", "web #1")
    browser.press("i")
    expect(browser.flame).to eq [%w[all], %w[main], %w[log], %w[write dump]]
  end

  it "drops a tooltip when its frame goes" do
    show(profile)
    browser.click("#views [value=methods]")
    browser.click("#views [value=flame]")
    expect(browser.tooltip("write")).to include "write"
    browser.probe(:travel, -1)
    expect(browser.visible?("#tooltip")).to be false
  end

  it "takes a fragment as text, and gives the default for what it does not understand" do
    text = %(<img id="injected" src=x>)
    fields = %w[view metric range hidden zoom invertedZoom cursor selected sort file line theme search __proto__]
    show(profile, at: "#{URI.encode_www_form(fields.product([text]))}&%E0%A4%A")
    expect([total, browser.flame.size]).to eq ["100 ms", 4]
    browser.visit("#{browser.url[/[^#]+/]}##{URI.encode_www_form("label.#{text}" => text)}")
    expect(browser.texts(".chip, #injected")).to eq ["#{text}=#{text}"]
  end

  describe "the metric that it opens on" do
    def waiting(milliseconds)
      build do |builder|
        builder.sample(%w[work], cpu: 900 * ms, wall: 900 * ms, labels: { "state" => "running" })
        builder.sample(%w[sleep], wall: milliseconds * ms, labels: { "state" => "blocked" })
      end
    end

    def metric(...) = show(...).then { browser.text("#metrics [aria-pressed=true]") }

    it "is the one asked for, or else the one that explains the time or its change" do
      expect([metric(waiting(100)), metric(waiting(9000))]).to eq %w[CPU Wall]
      expect([metric(waiting(100), metric: :wall), metric(waiting(400), baseline: waiting(100))]).to eq %w[Wall Wall]
    end
  end
end
