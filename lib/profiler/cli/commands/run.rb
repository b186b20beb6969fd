# frozen_string_literal: true

require_relative "../../base/deadline"
require_relative "../../report/summary"
require_relative "../command"
require_relative "../destinations"
require_relative "../recording/child"
require_relative "../recording/injection"
require_relative "../recording/spool"
require_relative "../recording/unprofiled_cpu"
require_relative "../retained_flags"
require_relative "../session_flags"

module Profiler
  class CLI
    # `profiler run`
    class Run < Command
      DEFAULT_FILES = { firefox: "profile.json", speedscope: "profile.speedscope.json", folded: "profile.folded",
                        html: "profile.html", text: "profile.txt" }.freeze
      DEFAULT_FILE = "profile.pb.gz"
      # Children that end with the command need a moment to save their samples.
      GRACE_SECONDS = 1.0

      def initialize(console)
        super
        @destinations = Destinations.new
        @flags = SessionFlags.new
        @retained = RetainedFlags.new
        @limit = 10
        @quiet = false
        @wait = false
      end

      def purpose = "Profile a Ruby command, with no change to its code"

      private

      def usage = "run [options] -- COMMAND..."

      # Options end where the command begins, with or without `--`.
      def parse(parser, arguments) = parser.order(arguments)

      def declare(parser)
        @destinations.declare(parser, "Where the profile goes (default #{DEFAULT_FILE})")
        declare_limit(parser, "Rows in each table")
        parser.on("-q", "--quiet", "Print no summary") { @quiet = true }
        parser.on("--wait", "Wait for daemons and children that outlive the command") { @wait = true }
        @retained.declare(parser, "Take retained size by path as the program ends, and no time") unless flush_seconds
        @flags.declare(parser)
      end

      def perform(command)
        raise UsageError, "name a command to profile, as in `-- ruby script.rb`" if command.empty?

        outputs = open_outputs
        options = @flags.options(default_options(outputs.values))
        child = Child.new
        status = Spool.open { |spool| child.relaying_signals { record(child, command, options, spool, outputs) } }
        child.exit_status(status)
      rescue Child::StartError => e
        @console.failure(e.message, e.status)
      end

      def open_outputs = @destinations.open(DEFAULT_FILES.fetch(@destinations.format || :pprof, DEFAULT_FILE))
      def default_options(outputs) = outputs.any? { |output| output.format == :firefox } ? { timeline: true } : {}

      # The profile lacks some CPU time by design under `serve`, which keeps only the last minutes, and with
      # --threads current or --retained.
      def covers_all_cpu?(options) = !(flush_seconds || options[:threads].to_s == "current" || @retained.limits)

      def record(child, command, options, spool, outputs)
        injection = Injection.new(spool.directory, options, flush_seconds, @retained.limits)
        unprofiled = UnprofiledCpu.new if covers_all_cpu?(options)
        parts = collect(spool) do
          child.run(injection.environment, injection.command(command))
          wait_for_descendants(child, spool)
        end
        spool.notes.each { |note| @console.say(note) }
        raise Error, "no profile: no Ruby process of #{command.first} left any samples" if parts.empty?

        deliver(merge(parts, unprofiled), outputs)
      rescue Child::StartError
        raise
      rescue Error => e
        @console.failure(e.message, FAILURE)
      end

      def merge(parts, unprofiled)
        profile = @console.progress("Merging") { Parts.merge(parts) }
        unprofiled ? unprofiled.add_to(profile) : profile
      end

      def flush_seconds = nil

      def collect(spool, &)
        finish = Parts.gather(spool, &)
        @console.progress("Reading the samples") { finish.call }
      end

      def wait_for_descendants(child, spool)
        deadline = Deadline.new(GRACE_SECONDS)
        signals = child.signal_count
        @console.say("waiting for the processes that are still running") if @wait && !@quiet && spool.in_use?
        sleep(0.02) while spool.in_use? && child.signal_count == signals && (@wait || !deadline.passed?)
      end

      # The summary goes to standard error, because standard output belongs to the command.
      def deliver(profile, outputs)
        written = outputs.select { |path, output| write(profile, path, output) }
        rescue_copy(profile) if written.empty?
        unless @quiet
          summary = @console.progress("Summing up") do
            Report::Summary.new(profile, limit: @limit).render(@console.aside_style)
          end
          @console.aside("\n#{summary}\n")
          written.each_key { |path| @console.say("wrote #{path}") unless path == Destinations::STANDARD_OUTPUT }
        end
        written.size == outputs.size ? SUCCESS : FAILURE
      end

      def write(profile, path, output)
        @console.progress("Writing #{path}") { output.write(profile) }
        true
      rescue Error, SystemCallError => e
        @console.say(e.message)
        false
      end

      # Saves to a temporary folder when no output could be written, as when the command removed the directory.
      def rescue_copy(profile)
        path = File.join(Dir.mktmpdir("profile-"), DEFAULT_FILE)
        @console.say("kept the profile as #{path}") if write(profile, path, Output.new(path, :pprof))
      end
    end
  end
end
