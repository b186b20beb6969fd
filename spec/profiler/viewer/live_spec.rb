# frozen_string_literal: true

require "socket"

RSpec.describe "The live viewer", :tools do
  include_context "with the viewer"

  let(:server) { TCPServer.new("127.0.0.1", 0) }
  let(:began_at) { build.started_at }
  let(:bodies) { { "/token/" => viewer(build, live: began_at).render } }
  let!(:serving) do
    pages = bodies
    listener = server
    Thread.new { loop { Thread.new(listener.accept) { |client| answer(client, pages) } } }
  end

  after do
    browser.visit("about:blank")
    expect(browser.call(:drain)[:problems]).to all start_with("Failed to load resource")
    bodies.each_value { |body| body.close if body.is_a?(Queue) }
    serving.kill.join
    server.close
  end

  # A Queue holds the answer back until it has one.
  def answer(client, pages)
    body = pages[client.gets("\r\n\r\n").to_s.split[1]]
    body = body.pop if body.is_a?(Queue)
    if body
      policy = body[/http-equiv="Content-Security-Policy" content="([^"]+)"/, 1]
      client.write("HTTP/1.0 200 OK\r\nContent-Type: text/html\r\nContent-Security-Policy: #{policy}\r\n\r\n",
                   body)
    end
  ensure
    client.close
  end

  def visit(at = "view=flame") = browser.visit("http://127.0.0.1:#{server.addr[1]}/token/##{at}")

  # The given second of a program, in which each process runs a method named after it.
  def second(number, pids)
    profile = build(started_at: began_at + number) do |builder|
      pids.each do |pid|
        labels = { "pid" => pid, "thread id" => 1, "thread name" => "main",
                   "end_timestamp_ns" => ProfileBuilder::START_NS + ((number + 1) * 1000 * ms) }
        builder.sample(["in_#{pid}_at_#{number}"], cpu: 1000 * ms, labels:)
      end
    end
    viewer(profile, live: began_at)
  end

  def publish(*stacks)
    profile = build do |builder|
      stacks.each { |stack, state| builder.sample(stack, cpu: 10 * ms, labels: { "state" => state }) }
    end
    bodies["/token/data.json"] = viewer(profile, live: began_at).data_json
  end

  it "redraws with new data, keeps the zoom and filters, and keeps the data when the server goes" do
    publish([%w[a main], "running"], [%w[b main], "running"], [%w[sweep b main], "gc"])
    visit
    eventually { expect(total).to eq "30 ms" }
    browser.choose("#state", "running")
    browser.click_frame("b")

    publish([%w[other], "running"], [%w[sweep b main], "gc"], [%w[c b main], "running"], [%w[a main], "running"])
    eventually { expect(browser.flame).to eq [%w[all], %w[main], %w[b], %w[c]] }

    bodies.clear
    eventually { expect(browser.text("#connection")).to eq "disconnected" }
    expect(total).to eq "30 ms"
  end

  it "keeps its thread through a fork and its range as the window slides, and shows the last second" do
    bodies.update("/token/" => second(0, [7]).render, "/token/last.json" => Queue.new)
    visit("view=flame&range=#{250 * ms}_#{750 * ms}")
    browser.choose("#thread", "main #1")
    bodies["/token/last.json"] << second(9, [7, 8]).data_json({ status: "ended", note: "It is over." })
    eventually { expect(browser.text("#connection")).to eq "ended" }
    expect(browser.texts(".chip, #empty p")).to match ["0.250 s – 0.750 s", /has left the window/]
    browser.press("Escape")
    expect([browser.text("#thread :checked"), browser.flame.last]).to eq ["main #1 (pid 7)", %w[in_7_at_9]]
    expect(browser.texts("#ruler span").values_at(0, -1)).to eq ["9.00 s", "10.00 s"]
  end

  it "loses no click to a refresh" do
    bodies["/token/"] = second(0, [7]).render
    bodies["/token/data.json"] = answers = Queue.new
    visit("view=methods")
    browser.mouse(:move, *browser.probe(:reach, "#methods td button"))
    browser.mouse(:down)
    eventually { expect(answers.num_waiting).to eq 1 }
    answers << second(0, [7, 8]).data_json
    eventually { expect(browser.probe(:fetched)).to include end_with("data.json") }
    browser.call(:nextPaint)
    browser.mouse(:up)
    eventually { expect([total, browser.text("#methods .selected button")]).to eq ["2 s", "in_7_at_0"] }
  end

  it "says when the server does not answer" do
    bodies["/token/data.json"] = Queue.new
    visit
    eventually { expect(browser.text("#connection")).to eq "not answering" }
  end

  it "holds an update back while text is selected, and says when the zoomed frame has gone" do
    bodies["/token/"] = second(0, [7]).render
    visit
    browser.click_frame("in_7_at_0")
    browser.probe(:selectText, "#inspector")
    bodies["/token/data.json"] = second(1, [7]).data_json
    eventually { expect(browser.text("#connection")).to eq "paused while text is selected" }
    expect(browser.flame.last).to eq %w[in_7_at_0]
    browser.probe(:selectText, nil)
    eventually { expect(browser.text("#lost-zoom")).to match(/has left the window/) }
    expect(browser.flame.last).to eq %w[in_7_at_1]
  end
end
