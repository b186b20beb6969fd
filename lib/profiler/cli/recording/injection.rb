# frozen_string_literal: true

require "rbconfig"
require_relative "../../runtime/retained_heap"
require_relative "../../runtime/settings"

module Profiler
  class CLI
    # The environment and arguments that make each Ruby process of a command load preload/profiler_run.rb.
    class Injection
      PRELOAD = File.expand_path("../preload/profiler_run.rb", __dir__.to_s)
      # Spring would hand the work to its server, which is not a process of the command.
      WITHOUT_SPRING = { "DISABLE_SPRING" => "1" }.freeze

      # If `retained` is given, it has the limits for Profiler.retained_heap, and the process records that
      # instead of samples.
      def initialize(directory, options, flush_seconds, retained)
        @retained = retained
        @directory = directory
        @options = options
        @flush_seconds = flush_seconds
      end

      def environment
        settings = Settings::SESSION_OPTIONS.keys.to_h { |option| [option.to_s.upcase, @options[option]&.to_s] }
        settings.update("DIRECTORY" => @directory, "FLUSH_SECONDS" => @flush_seconds&.to_s,
                        "LOAD_PATH" => extension_root, "RUBY" => "#{RUBY_VERSION} in #{RbConfig::CONFIG["prefix"]}")
        settings["RETAINED"] = @retained&.then { |limits| RetainedHeap.check(**limits).join(" ") }
        settings.transform_keys { |name| "PROFILER_RUN_#{name}" }.merge(preloading, WITHOUT_SPRING)
      end

      # Ruby loads -r arguments before those of RUBYOPT. Our -r goes first, so the profile covers the other libraries
      # and their at_exit blocks.
      def command(words)
        program = words.fetch(0)
        File.basename(program).b.match?(/\Aruby[\d.]*\z/) ? [program, "-r#{PRELOAD}", *words.drop(1)] : words
      end

      private

      # RUBYOPT is split at white space and has no quoting, so a path that contains a space goes through RUBYLIB.
      def preloading
        return { "RUBYOPT" => prepend("RUBYOPT", "-r#{PRELOAD}", " ") } unless PRELOAD.b.match?(/\s/)

        { "RUBYOPT" => prepend("RUBYOPT", "-r#{File.basename(PRELOAD)}", " "),
          "RUBYLIB" => prepend("RUBYLIB", File.dirname(PRELOAD), File::PATH_SEPARATOR) }
      end

      def prepend(variable, value, separator) = [value.b, ENV.fetch(variable, "").b].reject(&:empty?).join(separator)

      # An installed gem's extension may lie outside lib/, and only activating the gem would find it there.
      def extension_root
        extension = $LOADED_FEATURES.find { |feature| File.basename(feature, ".*") == "profiler_native" }.to_s
        File.dirname(extension, 2) if File.basename(File.dirname(extension)) == "profiler"
      end
    end
  end
end
