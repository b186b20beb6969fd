# frozen_string_literal: true

RSpec.describe "The viewer's search", :tools do
  include_context "with the viewer"
  include_context "with the command line"

  let(:ms) { 1_000_000 }
  let(:profile) do
    web = { "thread id" => 1, "thread name" => "web", "state" => "running" }
    job = { "thread id" => 2, "thread name" => "job", "state" => "blocked" }
    slug = ["String#gsub", "String#parameterize /x/gems/rack-3.1.0/lib/inflector.rb:9"]
    main = "main main.rb:5"
    build(sample_types: %i[cpu wall alloc_objects]) do |builder|
      builder.sample(["price_once pricing.rb:7", main], cpu: 50 * ms, wall: 50 * ms, labels: web)
      [258, 259, 260].each { builder.sample(["price_all pricing.rb:#{_1}", "main main.rb:#{_1}"], cpu: 20 * ms) }
      builder.sample([*slug, "title page.rb:3", main], cpu: 30 * ms, labels: web)
      builder.sample(["title page.rb:4", main], cpu: 45 * ms, labels: web)
      builder.sample([*slug, "link page.rb:12", main], cpu: 10 * ms, labels: web)
      builder.sample(["get /x/gems/rack-test-2.1.0/lib/test.rb:2", main], cpu: 5 * ms, labels: web)
      builder.sample(["Kernel#sleep", "poll job.rb:8"], wall: 70 * ms, labels: { **job, "job" => "Poll" })
      builder.sample(["link page.rb:12", main], alloc_objects: 7, labels: { "allocation class" => "Widget" })
    end
  end

  def place = browser.texts("#code th:last-child, #code .selected .muted, #inspector strong")

  it "gives the lines and methods of the command line for a method that is hidden" do
    write_file("app.pb.gz", profile.to_pprof)
    report = output_of("report", "app.pb.gz", *%w[--method parameterize --hide-gems --metric cpu])
    show(profile, at: "view=source&metric=cpu&hidden=gem&search=parameterize")
    expect([browser.text("#matches"), *place]).to eq ["20.0% matched", "page.rb", "3", "title"]
    expect(method_table.transform_values(&:first)).to eq("title" => "30 ms", "link" => "10 ms")
    expect(report).to match(/30 ms .* title .*10 ms .* link /m)
  end

  it "moves the source and its footer with the search, the thread and the measure" do
    show(profile, at: "view=source&metric=cpu")
    browser.click("#lines [value='page.rb:4']")
    browser.fill("#search", "price_all")
    expect(place).to eq %w[pricing.rb 258 price_all]
    browser.fill("#search", "")
    browser.click("#lines [value='page.rb:4']")
    browser.click("#metrics [value=wall]")
    expect(place).to eq %w[job.rb 8 poll]
    browser.choose("#thread", "web #1")
    expect(place).to eq %w[pricing.rb 7 price_once]
  end

  it "lists the lines that call a C method" do
    show(profile, at: "view=source&metric=wall&search=sleep")
    expect(browser.texts("#lines button")).to eq %w[58.3%job.rb:8]
  end

  it "goes to the heaviest match on Enter, in every view" do
    %w[flame methods summary].each do |view|
      show(profile, at: "view=#{view}&metric=cpu")
      browser.enter("#search", "price_")
      expect(browser.text("#inspector strong")).to eq("price_all"), view
    end
  end

  it "finds a padded name, a line and exactly one gem" do
    show(profile, metric: :cpu)
    shares = [" price_once ", "pricing.rb:258", "gem:rack"].map do |query|
      browser.fill("#search", query)
      browser.text("#matches").to_f
    end
    expect(shares).to eq [25, 10, 20]
    browser.press("Escape", "0")
    browser.click("#summary-gems .link", "rack")
    expect(browser.rows("#methods").map { _1[2].last }).to eq %w[String#parameterize]
  end

  it "changes to the measure that an offered label has" do
    show(profile, metric: :cpu)
    browser.fill("#search", "widget")
    browser.click(".offer")
    expect(browser.text("#total")).to eq "7 Allocations"
  end

  it "takes a state or a thread in the label box" do
    totals = ["state=blocked", "thread name = web", "thread id=2"].map do |label|
      show(profile, metric: :wall)
      browser.enter("#label", label)
      total
    end
    expect(totals).to eq ["70 ms", "50 ms", "70 ms"]
  end

  it "names what keeps a view empty, and undoes it" do
    show(profile, at: "view=methods&metric=cpu&search=sleep")
    expect(browser.texts("#empty > *"))
      .to eq ["No samples of CPU are here, but another measure has some.", "Show Wall", "Clear the search"]
    browser.click("#empty button", "Show Wall")
    expect(method_table.keys).to eq %w[Kernel#sleep]
  end

  it "keeps its box in place as the first letter is typed" do
    show(profile)
    [900, 1000, 1100, 1280].each do |width|
      browser.call(:resize, width, 720)
      browser.fill("#search", "")
      expect { browser.fill("#search", "p") }.not_to(change { browser.box("#search") })
    end
  end
end
