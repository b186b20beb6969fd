# frozen_string_literal: true

RSpec.describe "profiler/sidekiq", :tools do
  include UserProgram
  include RedisServer

  let(:jobs) { <<~RUBY }
    #{UserProgram::WORK}
    require "profiler/auto"
    require "profiler/sidekiq"
    require "profiler/active_job"
    require "active_job"
    require "sidekiq/rails"
    ActiveJob::Base.queue_adapter = :sidekiq

    class InvoiceJob
      include Sidekiq::Job
      def perform = (Work.invoice; MailJob.perform_later)
    end

    class MailJob < ActiveJob::Base
      def perform = (Work.mail; Process.kill("TERM", Process.pid))
    end

    Sidekiq.configure_server { |config| config.on(:startup) { InvoiceJob.perform_async } }
  RUBY

  it "labels plain and Active Job jobs with their own classes, in a real Sidekiq process" do
    profile = Dir.mktmpdir do |folder|
      File.write(File.join(folder, "jobs.rb"), jobs)
      with_redis(folder) do |url|
        env = { "REDIS_URL" => url, "REDIS_PROVIDER" => nil, "PROFILER_EXPORTER" => "directory",
                "PROFILER_DIRECTORY" => folder }
        run_ruby("#{BundledGems.activate("sidekiq")}load Gem.bin_path('sidekiq', 'sidekiq')",
                 "--", "-r", "./jobs.rb", "-c", "2", env:, chdir: folder)
      end
      Profiler::Profile.merge(Dir["#{folder}/*.pb.gz"].map { |path| Profiler::Profile.load(path) })
    end

    expect(%w[invoice mail].flat_map { |name| labels_under(profile, name, "trace endpoint", "job") })
      .to eq([%w[InvoiceJob InvoiceJob], %w[MailJob MailJob]])
    expect(RequestCounts.of(profile).map { _1.take(2) }).to eq([["InvoiceJob", 1], ["MailJob", 1]])
  end
end
