# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "The last profile of a program that runs in an at_exit block" do
  include Hazard

  def saved = Dir.glob("**/*.pb.gz", base: folder).map { Profiler::Profile.load(path(_1)) }
  def names(profile) = profile.samples.flat_map(&:frames).map(&:name).grep(/\AObject#(first|second)\z/).uniq.sort
  def both = ["Object#first", "Object#second"]

  work = <<~RUBY
    def sampled = (Profiler.stats[:samples] + 6).then { |enough| 100.times { burn(0.01) if Profiler.stats[:samples] < enough } }
    def first = sampled
    def second = sampled
  RUBY

  {
    "a session" => 'Profiler.start(out: "out.pb.gz", **SIGNALS) && nil',
    "a worker" => 'Profiler::Worker.new(exporter: Profiler::Exporters::Directory.new("profiles")).start && nil',
    "profiler/auto" => 'require "profiler/auto"'
  }.each do |kind, start|
    context "with #{kind}" do
      {
        "blocks that came earlier" => ["at_exit { second }; END { first }", 0],
        "a block that an earlier one adds" => ["at_exit { at_exit { second }; first }", 0],
        "one block added twice" => ["%i[first second].each { |name| at_exit { send(name) } }", 0],
        "a block that is followed by a method" => ["at_exit(&$$.method(:abs)); at_exit { first && second }", 0],
        "a block that exits" => ["at_exit { first && second && exit(3) }", 3],
        "a block that raises" => ["at_exit { first && second && raise }", 1],
        "a block that calls exit!" => ["at_exit { first && second && exit!(4) }", 4],
        "a block that calls exec" => ["at_exit { first && second && exec('exit 5') }", 5]
      }.each do |situation, (blocks, status)|
        it "covers #{situation}, and keeps the status" do
          outcome = attempt("#{work}#{blocks}\n#{start}")
          expect([outcome.status.exitstatus, saved.map { names(_1) }]).to eq [status, [both]]
          expect(outcome.log).not_to include("profiler:")
        end
      end

      it "covers the tests of minitest/autorun" do
        outcome = attempt(<<~RUBY, gems: true)
          #{work}
          require "minitest/autorun"
          Minitest.after_run { second }
          Class.new(Minitest::Test) { def test_it = first && flunk }
          #{start}
        RUBY
        expect([outcome.status.exitstatus, outcome.output, saved.map { names(_1) }]).to match [1, /1 failures/, [both]]
      end
    end
  end

  it "shows the earlier blocks the exception that ends the program" do
    outcome = attempt('at_exit { p $! }; Profiler.start(out: "out.pb.gz"); raise "own"')
    expect([outcome.output, outcome.status.exitstatus, saved.size]).to eq ["#<RuntimeError: own>\n", 1, 1]
  end

  it "follows the forks of such a block, but does not hold up a child's exit!", :forks do
    survive(<<~RUBY)
      #{work}
      at_exit { ending_of { second } && ending_of { exit!(0) } && first }
      require "profiler/auto"
    RUBY
    expect(saved.map { names(_1) }).to contain_exactly(["Object#first"], ["Object#second"])
  end

  it "is not held up by an upload that never ends" do
    outcome = survive("at_exit { nil }; Profiler::Worker.new(exporter: ->(_) { sleep }).start && nil")
    expect(outcome.log).to include "a profile may have been lost"
  end

  it "is written beside another Ractor" do
    survive("#{work}at_exit { nil }; Ractor.new { sleep }; Profiler.start(out: 'out.pb.gz'); first")
    expect(saved.map { names(_1) }).to eq [["Object#first"]]
  end
end
