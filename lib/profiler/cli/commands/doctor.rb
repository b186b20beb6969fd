# frozen_string_literal: true

require_relative "../command"
require_relative "../features"
require_relative "../known_program"
require_relative "../../report/units"

module Profiler
  class CLI
    # `profiler doctor`
    class Doctor < Command
      def initialize(console)
        super
        @libraries = []
      end

      def purpose = "Show what works on this Ruby and machine, and check a profile against the clocks"

      private

      def usage = "doctor [options]"

      def declare(parser)
        parser.on("-r", "--require LIBRARY", "Load it first, since some gems rule out signals") do |library|
          @libraries << text(library)
        end
      end

      def perform(operands)
        raise UsageError, "doctor takes no arguments" unless operands.empty?

        @libraries.each { |library| load_library(library) }
        without_log do
          @console.print("profiler #{VERSION} on #{escape(RUBY_DESCRIPTION)}\n\n#{features}\n")
          @console.print(check)
        end
        SUCCESS
      end

      # Silences the log, because the output already says what the sessions would log.
      def without_log
        logger = Log.logger
        Log.logger = nil
        yield
      ensure
        Log.logger = logger
      end

      def features
        Features.new.to_h.map { |name, (on, detail)| "  #{name.ljust(15)}#{switch(on)}  #{escape(detail)}\n" }.join
      end

      def check
        results = KnownProgram.new.results
        heading = "#{"A known program".ljust(25)}Profile    Clock\n"
        "#{heading}#{results.map { |result| comparison(result) }.join}\n#{verdict(results)}\n"
      rescue Errno::EINVAL
        "The numbers cannot be checked here, because Ruby cannot read a thread's CPU clock.\n"
      end

      def comparison(result)
        times = [result.profile_ns, result.clock_ns].map { |time| Report::Units.duration(time).rjust(9) }
        mark = result.right? ? @console.style.paint("ok", :green) : @console.style.paint("wrong", :red)
        "  #{result.title.ljust(21)}#{times.join}  #{mark}\n"
      end

      def verdict(results)
        limit = "#{(100 * KnownProgram::TOLERANCE).round}%"
        return "The profile agrees with the clocks, to within #{limit}." if results.all?(&:right?)

        "The rows marked wrong differ from the clocks by more than #{limit}. Do not trust such times here."
      end

      def switch(on) = on ? @console.style.paint("on ", :green) : @console.style.paint("off", :yellow)
      def escape(text) = Report::Style.escape(text)

      def load_library(library)
        require library
      rescue ScriptError, StandardError => e
        raise Error, "cannot load #{library}: #{e.message.lines.first&.chomp} (#{e.class})"
      end
    end
  end
end
