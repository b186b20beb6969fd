# frozen_string_literal: true

RSpec.describe "The viewer's filters", :tools do
  include_context "with the viewer"

  before { show(FilterCases.profile, idle: true) }

  def apply(thread: nil, state: nil, label: [], hide: [])
    browser.choose("#thread", browser.texts("#thread option").find { _1.start_with?("#{thread} #") }) if thread
    browser.choose("#state", state) if state
    Array(label).each do |pair|
      browser.enter("#label", pair)
    end
    hide.each { |origin| browser.click("#origins [value=#{origin}]") }
  end

  # The viewer has no row for "(hidden)": that time is in its total alone.
  def self_times
    times = method_table.to_h { |name, (own, _total)| [name.delete_suffix(" [native]"), own.to_i] }
    times.merge("(hidden)" => total.to_i - times.values.sum).reject { |_, milliseconds| milliseconds.zero? }
  end

  FilterCases::ALL.each do |filter, expected|
    it "gives the same self times as the command line for #{filter}" do
      apply(**filter)
      expect(self_times).to eq(expected)
    end
  end

  it "keeps the C code that the application calls when the application is hidden" do
    apply(thread: "web", state: "running", hide: %i[app gem])
    expect(self_times).to eq("deflate" => 8, "(hidden)" => 7)
  end
end
