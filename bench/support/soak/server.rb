# frozen_string_literal: true

require "net/http"
require "timeout"

module Soak
  # One Puma cluster, and its clients.
  class Server
    PUMA = ["-e", 'load Gem.activate_bin_path("puma", "puma")', "--",
            "-C", File.expand_path("../../../examples/rails/puma.rb", __dir__),
            File.expand_path("config.ru", __dir__)].freeze
    WORKERS = 2
    # A path for each client, and its pause in seconds. The pauses give both servers the same work, and leave them room.
    CLIENTS = [*[["/orders", 0.1]] * 3, *[["/orders/7", 0.05]] * 2, *[["/quote", 0.1]] * 3,
               ["/primes", 1], ["/fork", 2]].freeze
    TROUBLE = /\[BUG\]|Rack app|^profiler: (?:not started|ignoring|the worker has stopped)/

    def initialize(log_path, env)
      @log_path = log_path
      @answers = Hash.new(0)
      @clients = []
      @pid = spawn(env.merge("PORT" => "0"), RbConfig.ruby, *PUMA, %i[out err] => log_path)
      Timeout.timeout(120) { sleep 0.1 until workers.size == WORKERS }
    rescue Timeout::Error
      stop
      abort "Puma did not boot:\n#{log}"
    end

    def log = File.read(@log_path, encoding: "UTF-8").scrub

    def start_load
      url = log[/Listening on (\S+)/, 1]
      @clients = CLIENTS.map { |path, pause| Thread.new { request_until_stopped(URI(url + path), pause) } }
    end

    # The median of some readings, since a window in flight comes and goes. Exported windows are garbage that waits for
    # a major collection, so each reading follows one.
    def rss_mb
      readings = Array.new(9) do
        workers.take(WORKERS).each { |pid| collect_garbage(pid) }
        sleep 0.5
        workers.take(WORKERS).map { |pid| rss_of(pid) }
      end
      readings.transpose.map { |values| values.sort[values.size / 2].round(1) }
    end

    def stop
      return if @stopping

      @stopping = true
      @clients.each(&:join)
      Process.kill("TERM", @pid)
      @hung = Process.detach(@pid).join(60).nil?
      Process.kill("KILL", @pid) if @hung
    end

    def summary = "#{@answers.values.sum} requests, #{failures.values.sum} failed"

    def problems
      [*failures.map { |answer, count| "#{count} requests ended in #{answer}" },
       *("#{workers.size - WORKERS} workers died" if workers.size > WORKERS),
       *("Puma did not stop" if @hung), *log.lines.grep(TROUBLE)]
    end

    private

    def workers = log.scan(/Worker \d+ \(PID: (\d+)\) booted/).flatten
    def failures = @answers.except("200")

    def collect_garbage(pid)
      Process.kill("IO", Integer(pid))
    rescue Errno::ESRCH
      nil # `problems` reports its death.
    end

    def rss_of(pid)
      File.read("/proc/#{pid}/status")[/VmRSS:\s*(\d+)/, 1].to_f / 1024
    rescue SystemCallError
      0.0 # `problems` reports its death.
    end

    def request_until_stopped(url, pause)
      until @stopping
        due = now + pause
        answer = request(url)
        @answers[answer == "200" ? answer : "#{answer} from #{url.path}"] += 1
        sleep((due - now).clamp(0..))
      end
    end

    def request(url)
      Net::HTTP.start(url.host, url.port, nil, max_retries: 0) { |http| http.get(url.path).code }
    rescue StandardError => e
      e.class.name
    end

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  end
end
