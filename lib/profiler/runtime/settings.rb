# frozen_string_literal: true

require_relative "settings/values"

module Profiler
  # Reads options from environment variables. A bad value is logged, and the default applies.
  module Settings
    # Each option is read from the variable of its name in capitals, after "PROFILER_", by this method of Values.
    SESSION_OPTIONS = {
      interval_ms: :milliseconds, time_mode: :word, threads: :word, max_depth: :count, signals: :boolean_or_auto,
      clock: :word, overhead_target_percentage: :percentage,
      gc: :boolean, allocations: :boolean, heap: :boolean, native: :boolean, timeline: :boolean, exact: :boolean
    }.freeze

    class << self
      # The session options that the variables set, and no others.
      def session_options(env)
        options = {} # : Hash[Symbol, untyped]
        SESSION_OPTIONS.each do |option, kind|
          read(env, "PROFILER_#{option.upcase}", kind) do |value|
            # Switches are checked later: a session refuses a feature that this Ruby lacks, and a worker only logs it.
            Options.new(option => value) unless kind == :boolean
            options[option] = value
          end
        end
        options
      end

      # The variable's value, or nil when it is unset, blank or bad. The block may refuse it with ArgumentError.
      def read(env, name, kind)
        text = text(env, name) or return
        value = Values.public_send(kind, text)
        yield value if block_given?
        value
      rescue ArgumentError => e
        Log.warn("ignoring #{name}=#{text.to_s[0, 60].inspect}: #{e.message}")
        nil
      end

      # The variable without the spaces and quotes around it, or nil when nothing is left. Never logged.
      def text(env, name)
        text = String.new(env[name].to_s, encoding: Encoding::UTF_8).scrub.strip.sub(/\A(["'])(.*)\1\z/m, '\2').strip
        text unless text.empty?
      end
    end
  end
  private_constant :Settings
end
