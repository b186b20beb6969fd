# frozen_string_literal: true

require_relative "../programs/applications"

module Checks
  # Whether each sample of a real program has the leaf that the oracle saw at the same instant. Only SIGPROF's samples
  # share an instant with the oracle, so the distance between the two profiles has to speak for the ticker's.
  class Agreement < Check
    PROGRAMS = %i[rdoc rails].freeze
    LEAST_PERCENT = 98
    # Two handlers that one kernel tick sets off run back to back. A wider window pairs more ticker samples by chance.
    WINDOW_NS = 15_000
    # If only a few samples are paired, those may be the easy ones.
    LEAST_PAIRED_PERCENT = 25
    MOST_POINTS_OVER_NOISE = 5
    # Less than any kernel tick, so that a sample moved by this much can only meet a walk by chance.
    SHIFT_NS = 400_000

    Recording = Struct.new(:ticks, :self_time, :oracle, :trigger)

    def run(programs)
      require_relative "../support/oracle"
      need("railties") if programs.include?(:rails)
      puts "Agreement with the oracle: #{LEAST_PERCENT}% or more; distance within #{MOST_POINTS_OVER_NOISE} of noise"
      programs.each do |program|
        recording = record(program)
        score_samples(program, recording.ticks, recording.oracle) unless recording.trigger == :signal_free
        score_distance(program, recording.self_time, recording.oracle)
      end
    end

    private

    def record(program)
      with_profiler("ours") do |profiler|
        work = Applications.public_send(program)
        profiler.start(**options, timeline: true)
        oracle = Oracle.new { Truth.repeat_for(seconds, &work) }
        profiler.stop
        ticks = profiler.to_enum(:each_tick).map { |time_ns, frames| [time_ns, Leaf.of(frames)] }
        Recording.new(ticks.reject { |_, leaf| leaf.gc? }, SelfTime.of(profiler), oracle, Profiler.stats[:trigger])
      end
    end

    def score_samples(program, ticks, oracle)
      pairs = pair(ticks, oracle)
      method, line = %i[same_method? same_line?].map { |test| percent(pairs.count { send(test, *_1) }, pairs) }
      counts = "#{pairs.size} of #{ticks.size} samples paired, about #{pair(ticks, oracle, SHIFT_NS).size} by chance"
      verdict("#{program.to_s.ljust(7)}method #{method.round(1)}%, line #{line.round(1)}% (#{counts})",
              line >= LEAST_PERCENT && percent(pairs.size, ticks) >= LEAST_PAIRED_PERCENT)
      print_disagreements(pairs)
    end

    def score_distance(program, self_time, oracle)
      distance = self_time.distance(oracle.self_time)
      verdict("#{program.to_s.ljust(7)}distance #{distance.round(1)} points, noise #{oracle.noise.round(1)}",
              distance <= oracle.noise + MOST_POINTS_OVER_NOISE)
      print_gaps(self_time, oracle.self_time)
    end

    def percent(count, all) = 100.0 * count / [all.size, 1].max

    def pair(ticks, oracle, shift_ns = 0)
      ticks.filter_map { |time_ns, leaf| oracle.walk_at(time_ns + shift_ns, WINDOW_NS)&.then { [leaf, _1.leaf] } }
    end

    # We have better names than Ruby for methods made by define_method and for templates, so those go by their place.
    # Ruby gives a template the file of the method that evaluates it.
    def same_method?(ours, truth)
      return true if ours.name == truth.name

      same_file = ours.file == truth.file || ours.file&.end_with?(".rhtml")
      ours.ruby? && truth.ruby? && same_file && ours.line == truth.line
    end

    # Ruby gives line 0 for a compiled frame on top.
    def same_line?(ours, truth) = same_method?(ours, truth) && [0, ours.line].include?(truth.line)

    def print_disagreements(pairs)
      return unless settings.verbose

      pairs.reject { same_line?(*_1) }.tally.max_by(12, &:last).each do |(ours, truth), count|
        puts "#{count.to_s.rjust(9)}  #{ours}, but was in #{truth}"
      end
    end
  end
end
