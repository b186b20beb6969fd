# frozen_string_literal: true

require "tmpdir"
require_relative "../../flight/record"
require_relative "../../report/units"
require_relative "parts"

module Profiler
  class CLI
    # The private directory through which profiled processes hand over their samples. Recorder is the other side.
    #
    #   PID-TIME.part   a profile, complete once it has this name
    #   PID.unsaved     there for as long as the process holds samples that it has not handed over
    #   PID.note        why the process is not profiled
    #   .profiler-records-UID/   their flight records
    #   lock            locked by every profiled process that is alive
    class Spool
      def self.open
        directory = Dir.mktmpdir("profiler-")
        yield new(File.expand_path(directory))
      ensure
        FileUtils.rm_rf(directory) if directory
      end

      attr_reader :directory

      def initialize(directory)
        @directory = directory
        @problems = []
        File.write(path("lock"), "")
      end

      def in_use?
        File.open(path("lock"), "r+") { |lock| !lock.flock(File::LOCK_EX | File::LOCK_NB) }
      rescue Errno::ENOENT
        false
      end

      # Returns the parts saved since the last call, oldest first, and then the flight records of
      # processes that have died.
      def take
        saved = names("part").sort_by { |name| name[/-(\d+)/, 1].to_i }.filter_map { |name| take_part(name) }
        saved + Flight::Record.paths(directory).filter_map { |path| take_record(path) }
      end

      # Returns messages that tell the user what is missing from the profile.
      def notes = (names("note").map { |name| File.binread(path(name)) } + @problems + unsaved).uniq

      private

      def path(name) = File.join(directory, name)
      def names(extension) = Dir.glob("*.#{extension}", base: directory)

      def take_part(name)
        Parts::Part.new(name.to_i, Profile.load(path(name)).with_labels(Labels::PID => name.to_i))
      rescue Error => e
        @problems << "lost samples of process #{name.to_i}: #{e.message}"
        nil
      ensure
        FileUtils.rm_f(path(name))
      end

      def take_record(path)
        Flight::Record.take(path)&.then { |profile| Parts::Part.new(File.basename(path)[/-(\d+)/, 1].to_i, profile) }
      rescue Error => e
        @problems << "skipped #{e.message}"
        nil
      end

      def unsaved
        pids = names("unsaved").map(&:to_i).sort
        return [] if pids.empty?

        which = "#{Report::Units.plural(pids.size, "process", "processes")} (#{pids.first(5).join(", ")})"
        cause = in_use? ? "still running; see --wait" : "killed before saving"
        ["the last samples are missing from #{which}: #{cause}"]
      end
    end
  end
end
