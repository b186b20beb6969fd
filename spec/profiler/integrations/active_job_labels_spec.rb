# frozen_string_literal: true

RSpec.describe "profiler/active_job", :tools do
  include UserProgram

  it "labels a job and its callbacks with its class, without Rails" do
    profile = profile_of(<<~SETUP, <<~SCRIPT)
      require "logger"
      require "profiler/active_job"
      require "active_job"
      ActiveJob::Base.logger = Logger.new(nil)
      ActiveJob::Base.queue_adapter = :inline
      class ReportJob < ActiveJob::Base
        before_perform { Work.callback }
        def perform(number) = (Work.report; Integer(number))
      end
    SETUP
      ReportJob.perform_later("1")
      abort "wrong value" unless ReportJob.perform_now("2") == 2
      begin; ReportJob.perform_now("x"); abort "not raised"; rescue ArgumentError; end
      Work.later
    SCRIPT

    expect(%w[callback report later].flat_map { |name| labels_under(profile, name, "trace endpoint", "job") })
      .to eq([%w[ReportJob ReportJob], %w[ReportJob ReportJob], [nil, nil]])
    expect(RequestCounts.of(profile).map { _1.take(2) }).to eq([["ReportJob", 3]])
  end
end
