# frozen_string_literal: true

require "socket"

RSpec.describe "The live viewer", :tools do
  include_context "with the viewer"

  let(:server) { TCPServer.new("127.0.0.1", 0) }
  let(:bodies) { { "/token/" => viewer(build, live: true).render } }
  let!(:serving) do
    pages = bodies
    listener = server
    Thread.new { loop { Thread.new(listener.accept) { |client| answer(client, pages) } } }
  end

  after do
    browser.visit("about:blank")
    serving.kill.join
    server.close
  end

  def answer(client, pages)
    body = pages[client.gets("\r\n\r\n").to_s.split[1]]
    if body
      policy = body[/http-equiv="Content-Security-Policy" content="([^"]+)"/, 1]
      client.write("HTTP/1.0 200 OK\r\nContent-Type: text/html\r\nContent-Security-Policy: #{policy}\r\n\r\n",
                   body)
    end
  ensure
    client.close
  end

  def publish(*stacks)
    profile = build do |builder|
      stacks.each { |stack, state| builder.sample(stack, cpu: 10 * ms, labels: { "state" => state }) }
    end
    bodies["/token/data.json"] = viewer(profile).data_json
  end

  it "redraws with new data, keeps the zoom and filters, and keeps the data when the program ends" do
    publish([%w[a main], "running"], [%w[b main], "running"], [%w[sweep b main], "gc"])
    browser.visit("http://127.0.0.1:#{server.addr[1]}/token/")
    eventually { expect(total).to eq "30 ms" }
    browser.choose("#state", "running")
    browser.click_frame("b")

    publish([%w[other], "running"], [%w[sweep b main], "gc"], [%w[c b main], "running"], [%w[a main], "running"])
    eventually { expect(browser.flame).to eq [%w[all], %w[main], %w[b], %w[c]] }

    bodies.clear
    eventually { expect(browser.text("#connection")).to eq "disconnected" }
    expect(total).to eq "30 ms"
    browser.visit("about:blank")
    expect(browser.call(:drain)[:problems]).to all(start_with("Failed to load resource"))
  end
end
