# frozen_string_literal: true

RSpec.describe "profiler diff" do
  include_context "with the command line"

  def write_times(name, release, times)
    write_profile(name) do |builder|
      times.each do |method, time|
        builder.sample(["#{method} /releases/#{release}/app.rb:#{release}"], samples: time / 9, cpu: ms(time),
                                                                             wall: ms(time))
      end
    end
  end

  def status(*arguments) = profiler_here("diff", *arguments).last

  before do
    write_times("before.pb.gz", 1, { parse: 900, render: 900, steady: 900, old: 450 })
    write_times("after.pb.gz", 2, { parse: 1800, render: 450, steady: 945, fresh: 585 })
  end

  it "shows what grew and what shrank, across releases, and marks noise" do
    lines = output_of("diff", "--metric", "cpu", "before.pb.gz", "after.pb.gz").lines.map { _1.split.join(" ") }
    expect(lines.grep_v(/\ABefore|\A\z/)).to eq(
      ["CPU 3.15 s -> 3.78 s +630 ms (+20.0%)",
       "Grew, by self", "900 ms 1.80 s +900 ms +100.0% parse /releases/2/app.rb:1",
       "0 585 ms +585 ms new fresh /releases/2/app.rb:1",
       "900 ms 945 ms +45 ms +5.0% ~noise steady /releases/2/app.rb:1",
       "Shrank, by self", "450 ms 0 -450 ms gone old /releases/1/app.rb:1",
       "900 ms 450 ms -450 ms -50.0% render /releases/2/app.rb:1"]
    )
  end

  it "gives the same as JSON" do
    wall = json_of("diff", "before.pb.gz", "after.pb.gz")[:wall]
    expect(wall[:total]).to eq(before: ms(3150), after: ms(3780), change: ms(630), percent: 20.0, noise: false)
    expect(wall[:methods]).to include(include(name: "steady", noise: true), include(name: "parse", noise: false))
  end

  it "fails only when a total grew by more than --fail-above" do
    expect(profiler_here("diff", "--fail-above", "15%", "before.pb.gz", "after.pb.gz"))
      .to match([/Grew/, /CPU grew by 20.0%, above the limit of 15%/, 1])
    expect(status("--fail-above", "20", "before.pb.gz", "after.pb.gz")).to eq(0)
    expect(status("--fail-above", "0", "after.pb.gz", "before.pb.gz")).to eq(0)
    expect(status("--fail-above", "0", "before.pb.gz", "before.pb.gz")).to eq(0)
  end

  it "guards one method, and does not fail on its noise" do
    expect(status("--method", "parse", "--fail-above", "50", "before.pb.gz", "after.pb.gz")).to eq(1)
    expect(status("--method", "steady", "--fail-above", "1", "before.pb.gz", "after.pb.gz")).to eq(0)
  end

  context "with blocks" do
    def write_names(name, times)
      write_profile(name) do |builder|
        times.each { |frame, time| builder.sample([{ name: frame, file: "x.rb" }], samples: time / 9, cpu: ms(time)) }
      end
    end

    def changes = json_of("diff", "before.pb.gz", "after.pb.gz")[:cpu][:methods].to_h { _1.values_at(:name, :change) }

    it "counts a block as its method, wherever it has moved" do
      write_names("before.pb.gz", "Cart#total" => 90, "Cart#total (block at line 12)" => 900)
      write_names("after.pb.gz", "Cart#total" => 90, "Cart#total (block at line 15)" => 1800)
      expect(changes).to eq("Cart#total" => ms(900))
      expect(status("--method", "Cart#total", "--fail-above", "50", "before.pb.gz", "after.pb.gz")).to eq(1)
    end

    it "matches the names of a profile from before blocks, files and views had their own" do
      write_names("before.pb.gz", "Cart#total" => 990, "<main>" => 90, "block in <main>" => 180,
                                  "#<Class>#_app_views_carts_show_html_erb" => 270)
      write_names("after.pb.gz", "Cart#total" => 90, "Cart#total (block at line 12)" => 900, "<main> (x.rb)" => 90,
                                 "block in <main> (x.rb:16)" => 180, "app/views/carts/show.html.erb" => 360)
      expect(changes).to eq("app/views/carts/show.html.erb" => ms(90))
    end
  end

  it "does not pass a guard whose filter matches nothing" do
    expect(profiler_here("diff", "--method", "prase", "--fail-above", "5", "before.pb.gz", "after.pb.gz"))
      .to match(["", /neither profile has samples/, 1])
  end

  it "refuses profiles that measure different things" do
    write_profile("heap.pb.gz", sample_types: %i[inuse_space]) { |builder| builder.sample(["a"], inuse_space: 1) }
    expect(profiler_here("diff", "before.pb.gz", "heap.pb.gz")).to match(["", /different things.*inuse_space/, 1])
  end

  it "writes the viewer with both profiles" do
    output_of("diff", "-o", "diff.html", "before.pb.gz", "after.pb.gz")
    expect(File.read(path("diff.html"))).to include("/releases/1/app.rb", "/releases/2/app.rb")
    expect(status("-o", "diff.pb.gz", "before.pb.gz", "after.pb.gz")).to eq(2)
  end
end
