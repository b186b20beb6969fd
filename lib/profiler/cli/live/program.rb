# frozen_string_literal: true

require_relative "../attaching/process_table"
require_relative "../destinations"

module Profiler
  class CLI
    # What a live page says about the program that it shows.
    class Program
      NAME_CHARACTERS = 80

      def self.attached(pid, paths) = new(ProcessTable.command(pid), paths) { ProcessTable.alive?(pid) }

      # `paths` are the profile's output files. The block says whether the program is still running after the recording.
      def initialize(name, paths, &running)
        name = String.new(name, encoding: Encoding::UTF_8).scrub
        @name = name.size > NAME_CHARACTERS ? "#{name[0, NAME_CHARACTERS]}…" : name
        @places = paths.map { |path| path == Destinations::STANDARD_OUTPUT ? "standard output" : path.scrub }
        @running = running
      end

      def title(pids) = "#{@name} (pid #{pids.first}#{" and #{pids.size - 1} more" if pids.size > 1})"

      def ending
        saved = "The profile goes to #{@places.join(" and ")}."
        return { status: "ended", note: "The program has ended. #{saved}" } unless @running&.call

        { status: "detached", note: "The recording has ended, and the program still runs. #{saved}" }
      end
    end
  end
end
