# frozen_string_literal: true

require_relative "../base/process_name"
require_relative "../exporters/exporters"
require_relative "../flight/recorder"

module Profiler
  class Worker
    # Keeps a run's own flight record, and recovers those of dead processes so that the run can export them.
    class Records
      # We do not use TMPDIR, because it may differ for the next process of the application.
      DEFAULT_DIRECTORY = "/tmp"
      # A process recovers a dead one's record only if they agree on these variables, the program,
      # directory and exporter.
      SERVICE_VARIABLES = %w[PROFILER_URL PROFILER_SERVICE PROFILER_TENANT DD_SERVICE DD_ENV RAILS_ENV].freeze
      # A forked child waits this long before it looks for records, so that a short-lived child takes none.
      CHILD_SECONDS = 1

      # Returns the directory and the application's name for a worker's `flight_record:` option, or nil if that is off.
      def self.place(option, exporter)
        return unless option
        unless option == true || option.is_a?(String) || option.respond_to?(:to_path)
          raise ArgumentError, "flight_record must be true, false or a directory, not #{option.inspect}"
        end

        option = exporter.is_a?(Exporters::Directory) ? exporter.path : DEFAULT_DIRECTORY if option == true
        traits = [ProcessName.guess, exporter.class.name, *ENV.values_at(*SERVICE_VARIABLES)]
        [Real::File.expand_path(option), Flight::Recorder.application(*traits)]
      end

      def initialize(plan, session)
        @options = plan.options
        @session = session
        @recorder = plan.flight_record&.then { |directory, application| Flight::Recorder.new(directory, application) }
        @search = nil
      end

      def start(thread, child:)
        @recorder&.start(thread, @options)
        @search = Deadline.new(child ? CHILD_SECONDS : 0)
      end

      def stop = @recorder&.stop

      # Schedules another search for records after each window but the last.
      def note_saved(last:)
        @recorder&.note_saved
        @search = last ? nil : Deadline.new(0)
      end

      def seconds_to_search = @search&.remaining || Float::INFINITY

      # Returns the profiles that dead processes left, if a search is due.
      def recover
        return [] unless @search&.passed?

        @search = nil
        Log.contain("looking for flight records") { @recorder&.recover&.map { with_own_types(_1) } } || []
      end

      private

      # An older `go tool pprof` cannot read files of different sample types together.
      def with_own_types(profile) = Profile.merge([@session.empty_profile, profile].compact)
    end
  end
end
