# frozen_string_literal: true

require_relative "../attaching/attachments"
require_relative "../attaching/process_choice"
require_relative "../attaching/retained_heaps"
require_relative "../attaching/snapshot"
require_relative "../attaching/watch"
require_relative "../live/live_view"
require_relative "run"

module Profiler
  class CLI
    # `profiler attach`, which is like `run` for a process that is already running.
    class AttachTo < Run
      PID = /\A[1-9]\d*\z/

      def initialize(console)
        super
        @view = LiveView.new(console)
        @modes = []
        @seconds = nil
        @children = false
      end

      def purpose = "Profile a running process, which has required profiler/attachable"

      private

      def usage = "attach PID [options]"
      def parse(parser, arguments) = parser.permute(arguments)

      def declare(parser)
        parser.on("-s", "--seconds N", "How long to profile (default: until Ctrl-C)") { @seconds = seconds(text(_1)) }
        parser.on("-c", "--children", "Include the process's children, and theirs") { @children = true }
        @destinations.declare(parser, "Where the profile goes (default #{DEFAULT_FILE})")
        declare_limit(parser, "Rows in each table")
        parser.on("-q", "--quiet", "Print no summary") { @quiet = true }
        declare_views(parser)
        @retained.declare(parser, "Take retained size by path, and leave. With --heap, first watch allocations")
        @flags.declare(parser)
      end

      def declare_views(parser)
        parser.separator("\nOther views:")
        parser.on("--snapshot", "Print each thread's and fiber's stack, and leave") { @modes |= [:snapshot] }
        parser.on("--top", "Watch the busiest threads and methods in the terminal") { @modes |= [:top] }
        parser.on("--serve", "Watch live in a browser, with the next three options") { @modes |= [:serve] }
        @view.declare(parser)
      end

      def seconds(text)
        Settings::Values.seconds(text)
      rescue ArgumentError => e
        raise OptionParser::InvalidArgument, "#{text} (#{e.message})"
      end

      def perform(operands)
        raise UsageError, "name one process by its pid, from `profiler ps`" unless PID.match?(operands.join(" ").b)

        limits = @retained.limits
        raise UsageError, "choose one of --snapshot, --top, --serve and --retained" if @modes.size > (limits ? 0 : 1)

        choice = ProcessChoice.new(operands.fetch(0).to_i, children: @children)
        return retained(choice, limits) if limits

        @modes == [:snapshot] ? snapshot(choice) : profile(choice)
      end

      def snapshot(choice)
        if @seconds || @destinations.paths.any? || @destinations.format
          raise UsageError, "--snapshot prints one moment as text, so it takes no --seconds, --output or --format"
        end

        options = @flags.options({})
        texts, errors = Target.ask_all(choice.first_targets) { Snapshot.take(_1, options).render(@console.style) }
        @console.print(texts.values.join("\n"))
        errors.each_value { |error| @console.say(error.message) }.empty? ? SUCCESS : FAILURE
      end

      # Only --heap makes this watch allocations. PROFILER_HEAP is often set for the server, whose own session then
      # supplies the allocation sites.
      def retained(choice, limits)
        watching = @flags.on?(:heap)
        raise UsageError, "--retained takes one moment, so --seconds goes only with --heap" if @seconds && !watching

        outputs = open_outputs
        heaps = RetainedHeaps.new(@console, limits, quiet: @quiet)
        return deliver(heaps.take(choice.first_targets), outputs) unless watching

        watch_and_deliver(choice, @flags.options({}), outputs) do |watch, attachments|
          watch.ending_with { heaps.take(attachments.targets) }
        end
      end

      def profile(choice)
        if @modes == [:top] && @destinations.paths.include?(Destinations::STANDARD_OUTPUT)
          raise UsageError, "--top needs standard output, so the profile must go to a file"
        end

        outputs = open_outputs
        options = @flags.options(@modes == [:serve] ? { timeline: true } : default_options(outputs.values))
        @view.program = Program.attached(choice.pid, outputs.keys) if @modes == [:serve]
        watch_and_deliver(choice, options, outputs) { |watch, _| gather(watch) }
      end

      # The block returns the profile. Ctrl-C is caught before the announcement invites it.
      def watch_and_deliver(choice, options, outputs)
        Attachments.open(choice, options) do |attachments|
          watch = Watch.new(@console, attachments, @seconds)
          watch.catching_stop_signals do
            watch.announce unless @quiet
            deliver(yield(watch, attachments), outputs)
          end
        end
      end

      def gather(watch)
        parts = case @modes.first
                when :serve then watch.in_browser(@view)
                when :top then watch.in_terminal(Top.new(@console, @limit))
                else watch.with_progress
                end
        raise Error, "no profile: no samples had arrived" if parts.empty?

        @console.progress("Merging") { Parts.merge(parts) }
      end
    end
  end
end
