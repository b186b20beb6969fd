# frozen_string_literal: true

RSpec.describe "The viewer's diff", :tools do
  include_context "with the viewer"
  include_context "with built profiles"

  def release(number, **times)
    build do |builder|
      times.each do |name, time|
        builder.sample(["#{name} /srv/releases/#{number}/app.rb:1"],
                       cpu: time * ms, labels: { "thread id" => number, "thread name" => "main" })
      end
    end
  end

  before do
    show(release(2, slower: 80, same: 20), baseline: release(1, slower: 10, same: 20, gone: 20),
                                           names: %w[old.pb new.pb])
  end

  it "paints what grew red and what shrank blue, across release folders" do
    redness = %w[slower same gone].map { |name| browser.frame(name)[:color].then { |red, _, blue| red - blue } }
    expect(redness).to match [be > 80, be_within(15).of(0), be < -80]
    expect(browser.text("#subject")).to eq "old.pb → new.pb"
    expect(browser.tooltip("gone")).to include "20 ms → 0 (−20 ms)"
    expect(method_table.map do |name, row|
      [name, row.first]
    end).to eq [["slower", "+70 ms"], %w[same 0], ["gone", "−20 ms"]]
  end

  it "counts a block as its method, and matches the names of an older profile" do
    old, new = [["Cart#total", "<main>"], ["Cart#total (block at line 12)", "<main> (x.rb)"]].map do |names|
      build { |builder| builder.sample(names.map { { name: _1, file: "x.rb" } }, cpu: 20 * ms) }
    end
    show(new, baseline: old)
    expect(method_table.transform_values { _1.first(2) }).to eq("Cart#total" => %w[0 0], "<main>" => %w[0 0])
  end

  it "filters both runs by a thread's name" do
    browser.choose("#thread", "main")
    expect(total).to eq "50 ms → 100 ms (+50 ms)"
  end

  it "scales the baseline to the same total on request" do
    browser.click("#normalize")
    expect(method_table.transform_values(&:first)).to eq("slower" => "+60 ms", "same" => "−20 ms", "gone" => "−40 ms")
  end

  it "gives the change by line, where an edit has moved the lines and two files share a name" do
    old, new = [[1, 0, 10], [2, 3, 70]].map do |number, shift, time|
      root = "/srv/releases/#{number}"
      comments = [source_comment("#{root}/a/config.rb", [*Array.new(shift, "#"), *"a".."i"]),
                  source_comment("#{root}/b/config.rb", %w[a b])]
      build(comments:) do |builder|
        top = { name: "<main> (config.rb)", file: "#{root}/a/config.rb", line: 9 + shift }
        builder.sample([top.merge(name: "load", first_line: 1 + shift, line: 2 + shift), top], cpu: time * ms)
        builder.sample(["load #{root}/b/config.rb:2"], cpu: (90 - time) * ms / 2)
      end
    end
    show(new, baseline: old, at: "view=source")
    expect(browser.texts("#lines button")).to eq ["+60 ms/srv/releases/2/a/config.rb:5",
                                                  "−30 ms/srv/releases/2/b/config.rb:2"]
    expect(browser.rows("#code").map { |row| row.values_at(1, 4).flatten }).to eq [["+60 ms", "5"], ["+60 ms", "12"]]
  end

  context "with idle threads and deep middleware" do
    include_context "with the command line"

    let(:ms) { 1_000_000 }

    def write_run(name, slow_ms)
      outer = Array.new(50) { "Layer#{_1}#call /x/gems/rack-3.1.0/lib/layer.rb:#{_1 + 1}" }
      busy = { "thread id" => 1, "thread name" => "web", "state" => "blocked", "trace endpoint" => "GET /" }
      write_profile("#{name}/profile.pb.gz", sample_types: %i[cpu wall], default_sample_type: :cpu) do |builder|
        builder.sample(["slower app.rb:3", *outer], wall: slow_ms * ms, labels: busy)
        builder.sample(["same app.rb:9", *outer], wall: 200 * ms, labels: busy)
        [2, 3].each do |id|
          builder.sample(["Thread::Queue#pop", "Pool#work /x/gems/pool-1.0/lib/pool.rb:3"],
                         wall: (200 + slow_ms) * ms, labels: { "thread id" => id, "state" => "blocked" })
        end
      end
    end

    def diff(*options)
      text = output_of("diff", write_run("old", 100), write_run("new", 500), "-o", "diff.html", *options)
      browser.visit("about:blank")
      browser.visit("file://#{path("diff.html")}")
      text
    end

    it "leads with what the command line says grew, and has a switch for idle time" do
      expect(diff).to match(/Wall 300 ms -> 700 ms.*\+400 ms[^\n]* slower/m)
      expect(browser.rows("#summary-wall-grew").map { _1.flatten.values_at(2, -2) }).to eq [["+400 ms", "slower"]]
      browser.click("#summary-wall-grew .link")
      expect([total, browser.flame.last]).to eq ["300 ms → 700 ms (+400 ms)", %w[slower same]]
      expect(method_table.keys.first).to eq "slower"
      browser.click("#idle")
      expect(method_table.keys.first).to eq "Thread::Queue#pop"
    end

    it "names both files and the filter, and opens its flame graph below the middleware" do
      expect(diff("--thread", "web")).to include "Wall 300 ms -> 700 ms"
      expect(browser.texts("#subject, #filter")).to eq ["old/profile.pb.gz → new/profile.pb.gz", "--thread web"]
      browser.press("1")
      expect([total, browser.flame.last]).to eq ["300 ms → 700 ms (+400 ms)", %w[slower same]]
    end
  end
end
