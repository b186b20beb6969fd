# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "Threads in other Ractors" do
  include Hazard

  # Ruby 3.3 and 3.4 never schedule a Ractor again if one of its threads ends while another Ractor waits for a native
  # thread (Ruby bug 20905). That needs no profiler, so they get one Ractor at a time.
  let(:ractors) { RUBY_VERSION.start_with?("3.3.", "3.4.") ? 1 : 4 }

  it "start and end as before, and stay out of the profile" do
    expect(result_of(<<~RUBY)).to all eq(sums: [8 * 2000], foreign_samples: 0, sampling: true)
      def churn = Array.new(8) { Thread.new { 2000.times { |number| number * number } } }.sum(&:value)
      TRIGGERS.map do |options|
        Profiler.start(**options.except(:allocations, :heap))
        sums = Array.new(#{count(3, 100)}) do
          Array.new(#{ractors}) { Ractor.new { Array.new(50) { churn } } }
               .map { _1.respond_to?(:value) ? _1.value : _1.take }
        end
        foreign_samples = samples_in(Profiler.flush, "churn").size
        { sums: sums.flatten.uniq, foreign_samples:, sampling: sampling? }.tap { Profiler.stop }
      end
    RUBY
  end
end
