# frozen_string_literal: true

require "net/http"
require "timeout"

RSpec.describe "examples/rails", :tools do
  include UserProgram

  def with_puma(folder)
    log = File.join(folder, "puma.log")
    env = { "PORT" => "0", "PROFILER_EXPORTER" => "directory", "PROFILER_DIRECTORY" => folder,
            "PROFILER_PERIOD" => "1s" }
    pid = spawn(env, RbConfig.ruby, "-e", 'load Gem.activate_bin_path("puma", "puma")', "--", "-C",
                File.join(UserProgram::ROOT, "examples/rails/puma.rb"), %i[out err] => log)
    Timeout.timeout(60, nil, "Puma did not boot") { sleep 0.05 until File.read(log).scan("booted in").size == 2 }
    yield File.read(log)[%r{http://127\.0\.0\.1:\d+}]
  ensure
    Process.kill("TERM", pid) && Process.wait(pid) if pid
    warn File.read(log) if $! # rubocop:disable Style/SpecialGlobalVars
  end

  # More clients than one worker has threads, so that both must serve.
  # Threads take turns in slices of 100 ms, so it takes many requests for the wall time to settle.
  def load_both_endpoints(url)
    paths = (["/primes"] * 2) + (["/quote"] * 6)
    clients = paths.map { |path| Thread.new { Array.new(60) { [path, Net::HTTP.get_response(URI(url + path))] } } }
    clients.flat_map(&:value).group_by(&:first).transform_values { |pairs| pairs.map(&:last) }
  end

  def pprof_ns(files, type, endpoint, action)
    top = run!("go", "tool", "pprof", "-top", "-unit=ns", "-nodefraction=0", "-sample_index=#{type}",
               "-tagfocus=trace endpoint=^#{endpoint}$", "-focus=#{action}", *files)
    Float(top[/accounting for ([\d.]+)/, 1])
  end

  def reported_ns(responses, type) = responses.sum { |response| Integer(response["x-#{type}-ns"]) }

  it "exports from both workers, with the right CPU and wall time for each endpoint" do
    Dir.mktmpdir do |folder|
      responses = with_puma(folder) do |url|
        expect(Net::HTTP.get(URI("#{url}/orders"))).to include("25 orders", 'href="/orders/25"')
        load_both_endpoints(url)
      end
      files = Dir["#{folder}/*.pb.gz"]
      primes, quotes = responses.values_at("/primes", "/quote")
      measured = ->(type, endpoint) { pprof_ns(files, type, endpoint, "report_time") }

      aggregate_failures do
        pids = (primes + quotes).map { |response| response["x-pid"] }.uniq
        expect(pids.map { |pid| files.grep(%r{\D#{pid}\D[^/]*\z}).size }).to match([be > 1, be > 1])
        expect(measured[:cpu, "PrimesController#count"]).to be_within(10).percent_of(reported_ns(primes, :cpu))
        expect(measured[:wall, "PrimesController#count"]).to be_within(10).percent_of(reported_ns(primes, :wall))
        expect(measured[:wall, "QuotesController#show"]).to be_within(10).percent_of(reported_ns(quotes, :wall))
        expect(measured[:cpu, "QuotesController#show"])
          .to be_within(0.02 * reported_ns(quotes, :wall)).of(reported_ns(quotes, :cpu))
      end
    end
  end
end
