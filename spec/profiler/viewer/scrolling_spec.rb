# frozen_string_literal: true

RSpec.describe "The viewer's scrolling", :tools do
  include_context "with the viewer"

  let(:deep) do
    build { _1.sample(["needle", *Array.new(120) { |n| "step#{n}" }], cpu: 50 * ms).sample(%w[wide], cpu: 50 * ms) }
  end
  let(:long) { build { |builder| 300.times { builder.sample(["m#{_1}", "main"], cpu: (300 - _1) * ms) } } }

  after { browser.call(:resize, 1280, 720) }

  it "keeps the place in a deep flame graph through Back, a reload and a copied link" do
    show(deep)
    browser.probe(:scroll, "#flame", 1000)
    eventually { expect(browser.url).to include "scroll=1000" }
    rows = browser.flame
    expect(rows.first).to eq %w[step70]
    browser.press("2")
    browser.probe(:travel, -1)
    expect(browser.flame).to eq rows
    browser.call(:reload)
    expect(browser.flame).to eq rows
    show(deep, at: URI(browser.url).fragment)
    expect(browser.flame).to eq rows
  end

  it "shows the selected method in the table, and the top after a new sort" do
    show(long)
    browser.enter("#search", "m250")
    browser.press("Escape", "2")
    expect([browser.text("#methods .selected button"), browser.probe(:inSight, "#methods .selected")])
      .to eq ["m250", true]
    browser.click("th [value=Total]")
    expect(browser.probe(:inSight, "#methods tbody tr")).to be true
  end

  it "shows a frame that is found in a small window" do
    browser.call(:resize, 400, 400)
    show(deep)
    browser.enter("#search", "needle")
    expect(browser.frame("needle")[:y]).to be_between(0, 400)
  end
end
