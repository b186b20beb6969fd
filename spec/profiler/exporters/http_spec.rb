# frozen_string_literal: true

RSpec.describe Profiler::Exporters, "over HTTP" do
  include_context "with a directory and a log"

  let(:servers) { [] }
  let(:server) { serve }
  let(:profile) { Profiler.profile(time_mode: :cpu) { burn(0.02) } }
  let(:unavailable) { Profiler::Exporters::Unavailable }

  after { servers.each(&:close) }

  def serve(**options) = PyroscopeServer.new(**options).tap { |server| servers << server }

  def exporter(url = server.url, **options) = Profiler::Exporters::Pyroscope.new(url:, backoff: 0, **options)

  def uploaded_frames = server.uploads.flat_map { |upload| upload.pprof.samples.flat_map(&:stack) }.uniq

  # A name lookup in libc cannot be interrupted on some Rubies, and holds locks that a forked child inherits.
  def without_getaddrinfo
    File.write(File.join(directory, "shim.c"), "#include <stdlib.h>\nint getaddrinfo(void) { abort(); }\n")
    system("cc", "-shared", "-fPIC", "-o", "shim.so", "shim.c", chdir: directory, exception: true)
    { "LD_PRELOAD" => [*ENV.fetch("LD_PRELOAD", nil), File.join(directory, "shim.so")].join(" ") }
  end

  # The program's only name server is a socket of its own, its only hosts file is "hosts", and it inherits no proxy.
  def run_with_own_names(code, hosts:)
    File.write(File.join(directory, "hosts"), hosts)
    File.write(File.join(directory, "resolv.conf"), "# Ours\nnameserver 127.0.0.1\nsearch one.test two.test\n")
    run_program(<<~RUBY, env: without_getaddrinfo)
      require "resolv"
      ENV.delete_if { |name| name.match?(/_proxy\\z/i) }
      name_server = UDPSocket.new.tap { |socket| socket.bind("127.0.0.1", 0) }
      Profiler::Exporters::Pyroscope
      resolver = Profiler::Exporters.const_get(:HTTP)::Resolver
      { HOSTS: "hosts", CONFIGURATION: "resolv.conf", PORT: name_server.local_address.ip_port }.each do |name, value|
        resolver.send(:remove_const, name) && resolver.const_set(name, value)
      end
      #{code}
    RUBY
  end

  it "tries again after 5xx, 429 and a closed connection, with growing pauses" do
    server.script.push(503, 429, :close.to_proc)
    exporter(retries: 3, backoff: 0.02).call(profile)
    expect(server.uploads.size).to eq(1)
    expect(server.requests.each_cons(2).map do |one, other|
      other.at - one.at
    end).to match([be > 0.01, be > 0.02, be > 0.04])
  end

  it "obeys Retry-After" do
    server.script << ->(socket) { socket.write("HTTP/1.1 429 Later\r\nRetry-After: 1\r\n\r\n") }
    exporter.call(profile)
    expect(server.requests.last.at - server.requests.first.at).to be >= 1
  end

  it "gives up after the last retry" do
    server.script.concat([500] * 9)
    expect { exporter.call(profile) }.to raise_error(unavailable, "#{server.url} answered 500")
    expect(server.requests.size).to eq(3)
  end

  [301, 400, 401, 413, 422].each do |status|
    it "does not try again after #{status}" do
      server.script << status
      expect { exporter.call(profile) }.to raise_error(Profiler::Exporters::Rejected, /answered #{status}/)
      expect(server.requests.size).to eq(1)
    end
  end

  {
    "is silent" => [->(_) { sleep }, 0.1, /timed out/],
    "sends a byte now and then" => [->(socket) { loop { socket.write("H") && sleep(0.01) } }, 0.1, /timed out/],
    "sends headers without end" =>
      [->(socket) { socket.write("HTTP/1.1 200 OK\r\n") && loop { socket.write("A: b\r\n" * 999) } }, 30, /too long/],
    "sends one header without end" =>
      [->(socket) { socket.write("HTTP/1.1 200 OK\r\n") && loop { socket.write("A" * 9999) } }, 30, /too long/],
    "speaks another protocol" => [->(socket) { socket.write("-ERR secret\r\n") }, 30, /not HTTP\z/]
  }.each do |name, (behaviour, timeout, message)|
    it "gives up on a server that #{name}" do
      server.script << behaviour
      expect { exporter(timeout:, retries: 0).call(profile) }.to raise_error(unavailable, message)
    end
  end

  it "reads past an interim reply, and takes bare line feeds" do
    server.script << ->(socket) { socket.write("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 403\nA: b\n\n") }
    expect { exporter.call(profile) }.to raise_error(Profiler::Exporters::Rejected, /answered 403/)
  end

  it "does not wait for the body of a reply" do
    server.script << ->(socket) { socket.write("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n") && sleep }
    exporter(retries: 0).call(profile)
    expect(server.requests.size).to eq(1)
  end

  it "lets a Thread#raise through to a caller" do
    uploader = Thread.current
    server.script << ->(_) { uploader.raise("interrupted") || sleep }
    expect { exporter.call(profile) }.to raise_error(RuntimeError, "interrupted")
  end

  it "reports a backend that is down" do
    bound = Socket.new(:INET, :STREAM).tap { |socket| socket.bind(Addrinfo.tcp("127.0.0.1", 0)) }
    expect { exporter("http://127.0.0.1:#{bound.local_address.ip_port}").call(profile) }
      .to raise_error(unavailable, /refused/)
  ensure
    bound.close
  end

  describe "TLS" do
    let(:certificate) { SelfSignedCertificate.new }
    let(:server) { serve(certificate:) }

    it "trusts ca_file" do
      exporter(ca_file: certificate.write(directory)).call(profile)
      expect(server.uploads.size).to eq(1)
    end

    it "sends nothing to a server with an unknown certificate" do
      expect { exporter(retries: 0).call(profile) }.to raise_error(unavailable, /certificate verify failed/)
      expect(server.requests).to be_empty
    end

    it "sends nothing to a server with the certificate of another name" do
      other = SelfSignedCertificate.new("DNS:other.invalid")
      expect { exporter(serve(certificate: other).url, ca_file: other.write(directory), retries: 0).call(profile) }
        .to raise_error(unavailable, /does not match/)
      expect(servers.first.requests).to be_empty
    end

    it "refuses a ca_file without certificates" do
      expect { exporter(ca_file: __FILE__) }.to raise_error(ArgumentError, /ca_file/)
    end
  end

  describe "credentials" do
    it "come from the URL too, which may have a path" do
      server = serve(credentials: "me:p@ss+/", prefix: "/profiles")
      exporter(" http://me:p%40ss+%2F@127.0.0.1:#{server.port}/profiles/ ").call(profile)
      expect(server.uploads.size).to eq(1)
    end

    it "reach neither the log nor inspect, even when the server echoes them" do
      server.script << ->(socket) { socket.write("HTTP/1.1 401 secret\r\nContent-Length: 6\r\n\r\nsecret") }
      destination = exporter(server.url.sub("//", "//me:secret@"))
      worker = Profiler::Worker.new(exporter: destination).start
      burn(0.02)
      expect(worker.stop.stats).to include(failed_exports: 1)
      expect(log.string).to include("answered 401")
      expect(log.string + destination.inspect + worker.inspect).not_to include("secret", ["me:secret"].pack("m0"))
    end

    ["me:secret@SERVER", "http://me:secret word@SERVER", "http://SERVER/secret@path", "http://SERVER?secret",
     ""].each do |url|
      it "stay out of the error for the URL #{url.inspect}" do
        expect do
          exporter(url.sub("SERVER", "127.0.0.1:#{server.port}"))
        end
          .to raise_error(an_instance_of(ArgumentError).and(having_attributes(cause: nil)), /\Aurl must(?!.*secret)/)
      end
    end
  end

  describe "a proxy" do
    let(:certificate) { SelfSignedCertificate.new("DNS:profiles.test,IP:127.0.0.1").tap { _1.write(directory) } }
    let(:server) { serve(certificate:) }
    let(:proxy) { LoopbackProxy.new(server, credentials: "me:p@ss").tap { |own| servers << own } }
    let(:proxy_url) { "http://me:p%40ss@proxy.test:#{proxy.port}" }

    # Uploads once with each set of variables. Gives for each how it went, and the program's log.
    def uploads_with(*environments, url: server.url.sub("127.0.0.1", "profiles.test"))
      outcome = run_with_own_names(<<~RUBY, hosts: "127.0.0.1 proxy.test profiles.test")
        #{environments}.each do |variables|
          profile = Profiler.profile(time_mode: :cpu) { burn(0.02) }
          ENV.update(variables)
          Profiler::Exporters::Pyroscope.new(url: "#{url}", ca_file: ("ca.pem" if File.exist?("ca.pem"))).call(profile)
          puts "sent"
        rescue Profiler::Error => e
          puts e.message
        ensure
          variables.each_key { |name| ENV.delete(name) }
        end
      RUBY
      [outcome.out.lines(chomp: true), outcome.err]
    end

    it "tunnels TLS when HTTPS_PROXY names it, however that is written" do
      environments = [{ "HTTPS_PROXY" => proxy_url }, { "https_proxy" => " #{proxy_url.delete_prefix("http://")}/ " },
                      { "HTTPS_PROXY" => proxy_url, "NO_PROXY" => "files.test,profiles.test:1" }]
      expect(uploads_with(*environments)).to eq([["sent"] * 3, ""])
      expect(proxy.requests.map { [_1.verb, _1.target] }).to eq([["CONNECT", "profiles.test:#{server.port}"]] * 3)
      expect(server.requests.map { _1.headers.key?("proxy-authorization") }).to eq([false] * 3)
    end

    it "is left out for NO_PROXY, for the other scheme, and when it is of an unknown kind" do
      environments = ["profiles.test", "other, .TEST", "*.test", "*"].map do |list|
        { "HTTPS_PROXY" => proxy_url, "NO_PROXY" => list }
      end
      environments.push({ "HTTP_PROXY" => proxy_url }, { "HTTPS_PROXY" => proxy_url.sub("http", "socks5") })
      warning = "profiler: HTTPS_PROXY is not like http://host:port, so profiles are sent without a proxy\n"
      expect(uploads_with(*environments)).to eq([["sent"] * 6, warning])
      expect(proxy.requests).to be_empty
    end

    it "is left out for this machine" do
      expect(uploads_with({ "HTTPS_PROXY" => proxy_url }, url: server.url)).to eq([["sent"], ""])
      expect(proxy.requests).to be_empty
    end

    it "is named, without its credentials or its words, when it refuses" do
      expect(uploads_with({ "HTTPS_PROXY" => proxy_url.sub("p%40ss", "wrong") }).first)
        .to eq(["https://profiles.test:#{server.port} through the proxy http://proxy.test:#{proxy.port} answered 407"])
    end

    context "without TLS" do
      let(:server) { serve }

      it "is HTTP_PROXY, unless a client of a CGI program could have set that" do
        cgi = { "HTTP_PROXY" => proxy_url, "REQUEST_METHOD" => "GET" }
        expect(uploads_with({ "HTTP_PROXY" => proxy_url }, cgi)).to eq([["sent"] * 2, ""])
        expect(proxy.requests.map(&:target)).to match([start_with("http://profiles.test:#{server.port}/push.v1.")])
      end
    end
  end

  describe "the host process" do
    it "can upload in a trap handler, to a name whose first address is dead" do
      outcome = run_with_own_names(<<~RUBY, hosts: "127.0.0.2 localhost\n127.0.0.1 localhost\n127.0.0.3 localhost")
        dead = %w[127.0.0.2 127.0.0.3].map { |ip| Socket.new(:INET, :STREAM).tap { _1.bind(Addrinfo.tcp(ip, #{server.port})) } }
        profile = Profiler.profile(time_mode: :cpu) { burn(0.02) }
        exporter = Profiler::Exporters::Pyroscope.new(url: "http://localhost:#{server.port}", retries: 0)
        trap("USR1") { exporter.call(profile); exit }
        Process.kill("USR1", $$)
        sleep
      RUBY
      expect([outcome.err, server.uploads.size]).to eq(["", 1])
    end

    it "sees no getaddrinfo, and is left no thread or socket" do
      certificate = SelfSignedCertificate.new.tap { |own| own.write(directory) }
      outcome = run_with_own_names(<<~RUBY, hosts: "127.0.0.1 localhost")
        profile = Profiler.profile(time_mode: :cpu) { burn(0.02) }
        url = "https://localhost:#{serve(certificate:).port}"
        exporter = Profiler::Exporters::Pyroscope.new(url:, ca_file: "ca.pem")
        GC.disable
        threads = Thread.list
        exporter.call(profile)
        p Thread.list - threads, ObjectSpace.each_object(BasicSocket).reject(&:closed?) - [name_server]
      RUBY
      expect([outcome.out, outcome.err, servers.first.uploads.size]).to eq(["[]\n[]\n", "", 1])
    end

    it "finds a name through the search domains, and over TCP if the answer is too long for UDP" do
      outcome = run_with_own_names(<<~RUBY, hosts: "")
        def reply(bytes, whole)
          message = Resolv::DNS::Message.decode(bytes)
          name, type = message.question.first
          known = name.to_s == "profiles.two.test" && type == Resolv::DNS::Resource::IN::A
          message.add_answer(name, 1, type.new("127.0.0.1")) if known && whole
          message.qr, message.tc, message.rcode = 1, known && !whole ? 1 : 0, known ? 0 : 3
          message.encode
        end
        stream = TCPServer.new("127.0.0.1", name_server.local_address.ip_port)
        Thread.new { loop { name_server.recvfrom(512).then { |query, from| name_server.send(reply(query, false), 0, from[3], from[1]) } } }
        Thread.new { stream.accept.then { |peer| reply(peer.read(peer.read(2).unpack1("n")), true).then { peer.write([_1.size, _1].pack("na*")) } } }
        exporter = Profiler::Exporters::Pyroscope.new(url: "http://profiles:#{server.port}", retries: 0)
        exporter.call(Profiler.profile(time_mode: :cpu) { burn(0.02) })
      RUBY
      expect([outcome.err, server.uploads.size]).to eq(["", 1])
    end

    it "can fork, and exit, while a name server keeps an upload waiting", :forks do
      outcome = run_with_own_names(<<~RUBY, hosts: "")
        exporter = Profiler::Exporters::Pyroscope.new(url: "http://localhost:#{server.port}")
        worker = Profiler::Worker.new(exporter:, period: 0.05).start
        name_server.wait_readable
        Process.wait(fork { File.write("hosts", "127.0.0.1 localhost"); burn(0.05); worker.stop })
      RUBY
      expect(outcome.status).to be_success
      expect(uploaded_frames).to include(/burn/)
    end

    it "can fork during an upload, and the child uploads its own windows", :forks do
      flag = File.join(directory, "uploading")
      server.script << ->(_) { File.write(flag, "") && sleep }
      run_program(<<~RUBY)
        worker = Profiler::Worker.new(exporter: Profiler::Exporters::Pyroscope.new(url: "#{server.url}", timeout: 60), period: 0.05).start
        wait_for { File.exist?("uploading") }
        Process.wait(fork { burn(0.05); worker.stop })
        Process.kill(:KILL, $$)
      RUBY
      expect(uploaded_frames.grep(/[#.](burn|wait_for)\z/)).to match([/burn/])
    end
  end
end
