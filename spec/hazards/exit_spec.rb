# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "Ending without stop" do
  include Hazard

  it "ends in each way with the status that it would have had", :forks do
    rounds = count(1, 20)
    endings = result_of(<<~RUBY)
      $stderr.reopen(File::NULL)
      ways = { end: -> {}, exit: -> { exit 3 }, exit!: -> { exit! 4 }, abort: -> { abort }, raise: -> { raise "x" },
               term: -> { Process.kill("TERM", $$) && sleep }, kill_main: -> { Thread.new { Thread.main.kill } && sleep },
               in_trap: -> { trap("USR1") { exit 5 } && Process.kill("USR1", $$) && sleep },
               in_fiber: -> { Fiber.new { exit 6 }.resume },
               in_at_exit: -> { at_exit { Profiler.stop && Profiler.start(**SIGNALS) && exit(8) } },
               finalizer: -> { ObjectSpace.define_finalizer($kept = Object.new, proc { Profiler.flush && burn(0.01) }) } }
      ways.transform_values do |way|
        (TRIGGERS * #{rounds}).map do |options|
          ending_of do
            Profiler.start(**options)
            Profiler::Worker.new(exporter: :to_pprof.to_proc, period: 0.01, **options).start
            Thread.new { loop { Thread.new { burn(0.0005) }.join } }
            Thread.new { sleep }
            sleep 0.015
            way.call
          end
        end.uniq
      end
    RUBY
    expect(endings).to eq(end: [0], exit: [3], exit!: [4], abort: [1], raise: [1], term: ["TERM"], kill_main: [0],
                          in_trap: [5], in_fiber: [6], in_at_exit: [8], finalizer: [0])
  end

  it "ends while Ruby frees everything" do
    outcome = survive(<<~RUBY, env: { "RUBY_FREE_AT_EXIT" => "1" })
      Profiler.start(**SIGNALS) && Thread.new { sleep } && burn(0.02)
    RUBY
    expect(outcome.log).not_to include "[BUG]"
  end

  it "is not held up by an upload that never ends" do
    outcome = survive(<<~RUBY)
      exporting = false
      Profiler::Worker.new(exporter: ->(_) { (exporting = true) && sleep }, period: 0.01).start
      wait_until { exporting }
    RUBY
    expect(outcome.log).to include "a profile may have been lost"
  end
end
