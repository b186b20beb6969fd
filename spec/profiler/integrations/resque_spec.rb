# frozen_string_literal: true

RSpec.describe "profiler/auto under Resque", :forks, :tools do
  include UserProgram
  include RedisServer

  let(:program) { <<~RUBY }
    #{BundledGems.activate("rack", "resque")}
    require "resque"
    # The last multi_json for Ruby 3.1 cannot call json 3.
    MultiJson.use(:ok_json) if RUBY_VERSION < "3.2"
    require "profiler/auto"
    Resque.redis = Redis.new(url: ENV.fetch("REDIS_URL"))
    #{UserProgram::WORK}

    class MailJob
      @queue = :mail
      def self.perform = Profiler.with_trace(endpoint: name) { Work.mail }
    end

    10.times { Resque.enqueue(MailJob) }
    Resque::Worker.new(:mail).tap(&:prepare).work(0)
  RUBY

  it "records every job, although each runs in a fork that ends with exit!" do
    profiles = Dir.mktmpdir do |folder|
      with_redis(folder) do |url|
        run_ruby(program, env: { "REDIS_URL" => url, "PROFILER_EXPORTER" => nil, "PROFILER_DIRECTORY" => folder })
      end
      Dir["#{folder}/*.pb.gz"].map { |path| Profiler::Profile.load(path) }
    end

    jobs = profiles.max_by { _1.totals.fetch(:requests, 0) }
    expect([profiles.size, RequestCounts.of(jobs).map { _1.take(2) }]).to eq([2, [["MailJob", 10]]])
    expect(jobs.totals.fetch(:cpu)).to be >= 10 * 0.06 * 1e9
    expect(labels_under(jobs, "mail", "trace endpoint")).to eq([["MailJob"]])
  end
end
