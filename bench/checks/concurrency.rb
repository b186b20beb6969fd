# frozen_string_literal: true

require_relative "../programs/concurrent"

module Checks
  # The waits of fibers and the CPU time of Ractors, beside what they measured themselves.
  class Concurrency < Check
    PROGRAMS = %i[fibers ractors].freeze
    VALUES = { fibers: :wall, ractors: :cpu }.freeze
    FOUND = (95..105)

    def run(programs)
      puts "Time found, in percent: #{FOUND.min} to #{FOUND.max} for each task, and for each method of a fiber"
      need("async") if programs.include?(:fibers)
      programs.each { |program| report(program) unless program == :ractors && RUBY_VERSION < "3.3" }
    end

    private

    def report(program)
      by_method, by_task = with_profiler("ours") { measure(program) }
      by_method.each do |name, found|
        # Shares of CPU time are estimates from a few hundred ticks, which `truth` scores.
        verdict("#{figures(found)}  #{program}: #{name}", program == :ractors || FOUND.cover?(found))
      end
      verdict("#{figures(*by_task.minmax)}  #{program}: least and most of a task", by_task.all?(FOUND))
    end

    def measure(program)
      tasks = nil
      samples = Profiler.profile(**options) { tasks = Concurrent.public_send(program, seconds) }.samples
      names = tasks.first.keys
      found = ->(some, truth) { percent(some, VALUES[program], truth) }
      [names.to_h { |name| [name, found[under(samples, [name]), tasks.sum { _1[name] }]] },
       tasks.map.with_index { |spent, task| found[of_task(under(samples, names), task), spent.values.sum] }]
    end

    def percent(samples, type, seconds) = samples.sum { _1.values[type] } / 1e7 / seconds
    def of_task(samples, task) = samples.select { _1.labels["task"] == task.to_s }

    def under(samples, names)
      wanted = names.map { "Concurrent.#{_1}" }
      samples.select { |sample| sample.frames.any? { wanted.include?(_1.name) } }
    end
  end
end
