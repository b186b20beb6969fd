# frozen_string_literal: true

RSpec.describe "The viewer's accessibility", :tools do
  include_context "with the viewer"

  let(:name) { "ActiveRecord::ConnectionAdapters::PostgreSQL::DatabaseStatements::Deeper::StillDeeper#exec_query" }
  let(:profile) do
    build(sample_types: %i[samples cpu wall alloc_objects alloc_space inuse_objects inuse_space]) do |builder|
      labels = { "thread id" => 1, "state" => "running", "trace endpoint" => "Admin::Reports::OrdersController#index",
                 "end_timestamp_ns" => ProfileBuilder::START_NS + (500 * ms) }
      builder.sample(["(garbage collection)", FilterCases::NATIVE, "Array#each", FilterCases::STDLIB,
                      "#{name} /x/gems/activerecord-8.0.1/lib/active_record/connection_adapters/statements.rb:7",
                      "#{name} app/controllers/admin/reports/orders_controller.rb:3"],
                     cpu: 500 * ms, wall: 500 * ms, labels:)
    end
  end

  def in_each_view(&block)
    browser.texts("#views button").to_h { |view| [view, browser.click("#views button", view).then(&block)] }
  end

  # The formulas of WCAG 2.
  def luminance(color)
    linear = color.map { |byte| byte / 255.0 }.map { _1 <= 0.04045 ? _1 / 12.92 : ((_1 + 0.055) / 1.055)**2.4 }
    linear.zip([0.2126, 0.7152, 0.0722]).sum { |value, weight| value * weight }
  end

  def contrast(*colors) = colors.map { luminance(_1) + 0.05 }.sort.then { |dark, light| light / dark }

  it "cuts off no control, column or name, in a wide window or a narrow one" do
    show(profile, names: ["a-long-name-of-a-file-" * 4])
    [1280, 360].each do |width|
      browser.call(:resize, width, 720)
      cut = in_each_view do
        browser.probe(:cutOff, "body, :is(header, footer) .bar > *, header button, :is(#methods, #summary) :is(th, td)")
      end
      expect(cut.values).to all be_empty
    end
  ensure
    browser.call(:resize, 1280, 720)
  end

  %w[light dark].each do |theme|
    it "gives all text a contrast of 4.5 in the #{theme} theme" do
      show(profile, at: "view=flame&theme=#{theme}", request: { method: "GET", path: "/", status: 500, error: "Oops" })
      ink = browser.probe(:textColors).find { _1[:text] == "Theme" }[:color]
      frames = browser.painted.map { { text: _1[:text], color: ink, behind: _1[:color] } }
      browser.press("ArrowDown")
      texts = frames + in_each_view { browser.probe(:textColors) }.values.flatten
      expect(texts.map { _1[:text] }).to include("(garbage collection)", "GC and other markers", "500", "Hottest lines")
      expect(texts.select { contrast(_1[:color], _1[:behind]) < 4.5 }.uniq).to be_empty
    end
  end

  it "reaches every control by Tab" do
    show(profile)
    browser.press("ArrowDown")
    browser.probe(:focus, "#views [value=flame]")
    controls = %w[methods source theme show-help samples cpu wall thread state label search timeline-title tracks
                  invert app gem stdlib c native flame find-selected show-source]
    expect(controls.map { browser.press("Tab").then { browser.probe(:focused) } }).to eq controls
  end
end
