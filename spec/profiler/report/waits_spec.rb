# frozen_string_literal: true

RSpec.describe "the name of a wait" do
  include ReportData

  # Each line waits in a thread of its own, until the program ends.
  def names_of(setup, lines)
    source = <<~RUBY
      #{setup}
      threads = [
        #{lines.map { "Thread.new { Profiler.with_trace(endpoint: 'a') { #{_1} } }," }.join("\n")}
      ]
      Profiler.profile(out: "out.pb.gz", threads:) { sleep 0.4 }
      Process.kill("TERM", *$children) if $children
      exit!(0)
    RUBY
    waits = report_of(profile_of_file(source)).dig(:application, :waiting)
    waits.to_h { |line| [source.lines[line[:line] - 1][/'a'\) \{ (.*) \} \},/, 1], line[:wait]] }
  end

  it "is what the innermost call blocks on" do
    expected = {
      "MUTEX.synchronize { nil }" => "a lock", "MONITOR.enter" => "a lock",
      "Mutex.new.synchronize { sleep }" => "sleep",
      "Queue.new.pop" => "a queue", "Thread.new { Thread.stop }.join" => "another thread",
      "Mutex.new.then { ConditionVariable.new.wait(_1.lock) }" => "a condition variable",
      "UNIXSocket.pair.then { _1[0].recv(1) && _1 }" => "a socket", "File.read('fifo')" => "a file",
      "IO.pipe.then { _1[0].gets && _1 }" => "a socket, pipe or file",
      "Process.wait($children[0])" => "a child process",
      "Net::HTTP.get('127.0.0.1', '/', SERVER.addr[1])" => "HTTP"
    }
    expect(names_of(<<~SETUP, expected.keys)).to eq(expected)
      %w[profiler monitor socket net/http].each { require _1 }
      MUTEX, MONITOR, SERVER = Mutex.new.lock, Monitor.new.tap(&:enter), TCPServer.new("127.0.0.1", 0)
      $children = [spawn("sleep", "60", out: File::NULL, err: File::NULL)]
      File.mkfifo("fifo")
    SETUP
  end

  it "is a pool or Redis, and not the condition variable or socket below", :tools do
    expected = { "POOL.with { nil }" => "a connection pool", "FREE.with { sleep }" => "sleep",
                 "RedisClient.new(host: '127.0.0.1', port: SERVER.addr[1], timeout: 60).call('PING')" => "Redis" }
    expect(names_of(<<~SETUP, expected.keys)).to eq(expected)
      #{BundledGems.activate("connection_pool", "redis-client")}
      %w[profiler connection_pool redis-client].each { require _1 }
      POOL, FREE = Array.new(2) { ConnectionPool.new(size: 1, timeout: 60) { Object.new } }
      POOL.checkout
      SERVER = TCPServer.new("127.0.0.1", 0)
    SETUP
  end
end
