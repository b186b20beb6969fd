# frozen_string_literal: true

require_relative "../command"
require_relative "../features"

module Profiler
  class CLI
    # `profiler doctor`
    class Doctor < Command
      def initialize(console)
        super
        @libraries = []
      end

      def purpose = "Show what this Ruby and machine support, and why anything is off"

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
        rows = Features.new.to_h.map { |name, (on, detail)| "  #{name.ljust(15)}#{switch(on)}  #{escape(detail)}\n" }
        @console.print("profiler #{VERSION} on #{escape(RUBY_DESCRIPTION)}\n\n#{rows.join}")
        SUCCESS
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
