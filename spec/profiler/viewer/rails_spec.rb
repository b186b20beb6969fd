# frozen_string_literal: true

require "net/http"

RSpec.describe "The viewer, given Rails under Puma", :tools do
  include_context "with the viewer"
  include CommandLine

  def rackup = File.join(root, "spec/fixtures/viewer_shop.ru")
  def line_of(code) = File.readlines(rackup).index { _1.include?(code) } + 1
  def marked_line = browser.texts("#code th:last-child, #code .selected .muted").join(":")
  def open_page(name, at = "") = browser.visit("about:blank").then { browser.visit("file://#{path(name)}##{at}") }

  def with_puma
    in_background("run", "-q", "--allocations", "--heap", "--timeline", "-o", "shop.pb.gz", "--", ruby, "-e",
                  'load Gem.activate_bin_path("puma", "puma")', "--", "-e", "production", "-t", "4:4",
                  "-b", "tcp://127.0.0.1:0", rackup) do |_input, output, waiter|
      yield output.each_line.lazy.filter_map { _1[%r{http://127\.0\.0\.1:\d+}] }.first
      Process.kill("TERM", waiter.pid)
      output.read
      waiter.join
    end
  end

  before(:context) do
    @directory = File.realpath(Dir.mktmpdir)
    with_puma do |url|
      get = ->(action) { Net::HTTP.get(URI("#{url}/#{action}")) }
      %w[products orders stock stock].map { |action| Thread.new { 3.times { get.call(action) } } }.each(&:join)
      get.call("health")
      %w[orders broken].each { |action| write_file("#{action}.html", get.call("#{action}?profiler")) }
    end
    output_of("report", "shop.pb.gz", "-o", "shop.html")
  end

  after(:context) { FileUtils.remove_entry(directory) }

  # Each link's text, with what is wrong where it leads.
  def faults_of_links
    browser.probe(:values, "#summary td .link").to_h do |value|
      text = browser.text(link = "#summary td .link[value='#{value}']")
      browser.click(link)
      ["#{value}: #{text}", browser.text("#empty") || fault_at(text)].tap { browser.probe(:travel, -1) }
    end
  end

  def fault_at(text)
    return unless browser.visible?("#source")

    place = File.basename(text[/\A\S+/])
    marked_line unless marked_line.match?(%r{(?:\A|/)#{Regexp.escape(place)}(?::\d+)?\z})
  end

  it "finds what each link of the summary names" do
    open_page("shop.html")
    expect(browser.texts("#summary h2")).to include(/Queries/, /Requests/, /Slowest/, /by CPU/, /bytes/, /By gem/)
    expect(faults_of_links).to include(/queries/).and(all(end_with(nil)))
  end

  it "finds what each link of one request's page names, and leaves out the server's frames" do
    open_page("orders.html")
    expect(faults_of_links).to include(/queries/).and(all(end_with(nil)))
    open_page("orders.html", "view=methods&metric=wall")
    expect(method_table.keys).to include("ShopController#orders", /Journey::Router/)
    expect(method_table.keys.grep(/Puma/)).to be_empty
  end

  it "opens only the line of a query, although another has the same SQL" do
    open_page("shop.html")
    browser.click("#summary-queries tr:first-child td:last-child .link")
    browser.click("#metrics [value=queries]")
    expect([total, browser.texts("#chips .chip").last]).to match ["32", end_with(".ru:#{line_of("8.times")}")]
  end

  it "agrees with the command line on a gem's method when gems are hidden" do
    report = output_of("report", "shop.pb.gz", *%w[--method parameterize --hide-gems --hide-stdlib --metric cpu])
    open_page("shop.html", "view=flame&metric=cpu")
    browser.enter("#search", "parameterize")
    %w[gem stdlib].each { browser.click("#origins [value=#{_1}]") }
    browser.click("#show-source")
    expect(marked_line).to end_with "viewer_shop.ru:#{line_of(".parameterize")}"
    time, unit = browser.text("#code .selected td").split
    printed = report.match(/^\s*([\d.]+) (m?s)\s.*viewer_shop\.ru:#{line_of(".parameterize")}\b/)
    expect([printed[1].to_f, printed[2]]).to match [be_within(0.6).of(time.to_f), unit]
  end

  it "says where a request raised, and folds its long message" do
    open_page("broken.html")
    expect(browser.texts("#error > *"))
      .to match [/\AThe application raised KeyError: no such order… at \S*shop\.ru:#{line_of("raise KeyError")}\z/]
    browser.click("#error-title")
    expect(browser.text("#error-details")).to include("among these " * 500, "action_dispatch")
  end
end
