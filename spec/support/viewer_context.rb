# frozen_string_literal: true

require "uri"

RSpec.shared_context "with the viewer" do
  let(:browser) { ViewerBrowser.shared }
  let(:ms) { 1_000_000 }

  before { browser.call(:drain) }
  after { expect(browser.call(:drain)[:problems]).to be_empty }

  def viewer(profile, **options)
    require "profiler/formats/html"
    Profiler.const_get(:Formats)::Html.new(profile, **options)
  end

  def show(profile, at: "view=flame", **options) = browser.show(viewer(profile, **options).render, at:)
  def build(**options, &) = ProfileBuilder.build(default_sample_type: :cpu, **options, &)
  def total = browser.text("#total strong")

  # Each method's name with the figures to its left.
  def method_table
    browser.click("#views [value=methods]")
    browser.rows("#methods").to_h { |*figures, name, _location| [name.last, figures.map(&:first)] }
  end

  def eventually
    deadline = Process.clock_gettime(Process::CLOCK_MONOTONIC) + 30
    begin
      yield
    rescue RSpec::Expectations::ExpectationNotMetError
      raise if Process.clock_gettime(Process::CLOCK_MONOTONIC) > deadline

      sleep 0.05
      retry
    end
  end
end
