# frozen_string_literal: true

require_relative "../programs/applications"

module Checks
  # How far our self times on RDoc are from StackProf's, beside how far two runs of StackProf are from each other.
  class PeerDistance < Check
    PROGRAMS = %i[distance].freeze
    MOST_POINTS_FURTHER = 5

    def run(_programs)
      need("stackprof")
      first, ours, second = %w[stackprof ours stackprof].map { |name| on_rdoc(name) }
      own = first.distance(second)
      distance = ->(time) { (time.distance(first) + time.distance(second)) / 2 }
      puts "Self time by method on RDoc, in points from StackProf: at most its own distance plus #{MOST_POINTS_FURTHER}"
      puts "StackProf#{figures(own)}"
      puts "Vernier  #{figures(distance.call(on_rdoc("vernier")))}" if peer?("vernier")
      points = distance.call(ours)
      verdict("Profiler #{figures(points)}", points <= own + MOST_POINTS_FURTHER)
      print_gaps(ours, first)
    end

    private

    def on_rdoc(name)
      work = @work ||= Applications.rdoc
      self_time(name, **(name == "ours" ? options : options.slice(:interval_ms))) { Truth.repeat_for(seconds, &work) }
    end
  end
end
