# frozen_string_literal: true

require "socket"

RSpec.describe "The flight record, on real servers", :tools do
  include_context "with flight records"
  include RedisServer

  def with_server(name, *arguments, env: {})
    write_file("importer.rb", FlightRecords::APPLICATION)
    code = "#{BundledGems.activate(name)}load Gem.bin_path(#{name.dump}, #{name.dump})"
    pid = spawn({ "PROFILER_EXPORTER" => nil, "PROFILER_DIRECTORY" => "profiles", **env }, ruby, "-I", WorkerHelpers::LIB,
                "-e", code, "--", *arguments, chdir: directory, pgroup: true, %i[out err] => path("program.log"))
    yield pid
  ensure
    Process.kill("KILL", -pid) && Process.wait(pid) if pid
  end

  it "tells which request made Puma's worker timeout fire, and the worker that replaces it logs that" do
    write_file("puma.rb", "workers 1; worker_check_interval 1; worker_timeout 3; silence_single_worker_warning")
    write_file("config.ru", <<~RUBY)
      require "profiler/auto"
      require "profiler/rack"
      require "./importer"
      use Profiler::RackMiddleware
      run ->(_env) { Importer.new.hash_password }
    RUBY
    with_server("puma", "-C", "puma.rb", "-b", "tcp://127.0.0.1:0") do
      await { program_log.include?("booted in") }
      worker = program_log[/\(PID: (\d+)\) booted/, 1]
      TCPSocket.open("127.0.0.1", program_log[/127\.0\.0\.1:(\d+)/, 1]) do |socket|
        socket.write("POST /imports HTTP/1.0\r\nContent-Length: 0\r\n\r\n")
        await { program_log.include?("died") && Dir.glob(path("profiles/*.pb.gz")).any? }
      end
      sentence = %r{Process #{worker} died at .* into `POST /imports`, at importer.rb:2 in `String#crypt`}
      expect([program_log, deaths]).to match([include("timed out").and(match(sentence)), [sentence]])
    end
  end

  it "tells which job a killed Sidekiq process was in" do
    write_file("jobs.rb", <<~RUBY)
      require "profiler/auto"
      require "profiler/sidekiq"
      require "./importer"
      class ImportJob
        include Sidekiq::Job
        def perform = Importer.new.hash_password
      end
      Sidekiq.configure_server { |config| config.on(:startup) { ImportJob.perform_async } }
    RUBY
    with_redis(sockets) do |url|
      with_server("sidekiq", "-r", "./jobs.rb", "-c", "2",
                  env: { "REDIS_URL" => url, "REDIS_PROVIDER" => nil }) do |pid|
        await { Dir.exist?(path("profiles")) }
        await_record(pid, /crypt/)
        kill(pid)
        expect(deaths).to match([/Process #{pid} died at .* into `ImportJob`, at importer.rb:2 in `String#crypt`/])
      end
    end
  end
end
