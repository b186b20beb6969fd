# frozen_string_literal: true

require_relative "../profiler"
return unless Profiler.available?

require_relative "attach/listener"
require_relative "base/check"
require_relative "base/process_name"
require_relative "runtime/settings"

module Profiler
  # Requiring this file starts a Worker, and makes the process attachable, as the PROFILER_* variables say. A mistake in
  # them never stops the program.
  module Auto
    DEFAULT_DIRECTORY = "tmp/profiles"
    private_constant :DEFAULT_DIRECTORY

    class << self
      # The worker that was started, or nil.
      attr_reader :worker

      private

      def start
        return unless enabled?

        name = Settings::Values.word(text("EXPORTER") || "directory")
        @worker = Worker.new(exporter: exporter(name), period: period(name), flight_record: flight_record(name),
                             **Settings.session_options(ENV)).start
      rescue StandardError, ScriptError => e
        Log.warn("not started: #{e.message}")
      end

      # An unknown value leaves the profiler off, because whoever sets this variable most likely wants that.
      def enabled?
        value = text("ENABLED") or return true
        Settings::Values.boolean(value)
      rescue ArgumentError => e
        raise ArgumentError, "PROFILER_ENABLED=#{value.to_s[0, 60].inspect}: #{e.message}"
      end

      def period(exporter)
        names = ["PROFILER_PERIOD"]
        names << "DD_PROFILING_UPLOAD_PERIOD" if exporter == :datadog
        names.filter_map { |name| Settings.read(ENV, name, :seconds) { |value| Check.seconds(:period, value) } }
             .fetch(0, 60)
      end

      # The variable is a boolean or a directory. With the directory exporter, the record goes beside the
      # profiles by default.
      def flight_record(exporter)
        value = text("FLIGHT_RECORD") || "true"
        wanted = Settings::Values::BOOLEANS.fetch(Settings::Values.word(value).name, value)
        wanted == true && exporter == :directory ? text("DIRECTORY") || DEFAULT_DIRECTORY : wanted
      end

      def exporter(name)
        case name
        when :directory then naming_process(directory)
        when :pyroscope then pyroscope
        when :datadog then naming_variables { Exporters::Datadog.new(url: text("URL"), **backend_options) }
        else raise ArgumentError, "PROFILER_EXPORTER must be directory, pyroscope or datadog, not #{name.name.inspect}"
        end
      end

      def directory
        limits = { max_files: read("MAX_FILES", :count), max_bytes: read("MAX_BYTES", :bytes) }.compact
        Exporters::Directory.new(text("DIRECTORY") || DEFAULT_DIRECTORY, **limits)
      rescue Error, ArgumentError => e
        raise Error, "PROFILER_DIRECTORY: #{e.message}"
      end

      # Labels each profile with the process's name, because an application's consoles, runners and tests
      # share one directory.
      def naming_process(exporter)
        labels = { Labels::PROCESS_NAME => text("PROCESS_NAME") || ProcessName.guess }
        ->(profile) { exporter.call(profile.with_labels(labels)) }
      end

      def pyroscope
        url = text("URL") or raise ArgumentError, "PROFILER_URL must be set for the pyroscope exporter"
        account = { username: text("USERNAME"), password: text("PASSWORD"), tenant: text("TENANT") }
        naming_variables { Exporters::Pyroscope.new(url: url, **backend_options, **account) }
      end

      def backend_options
        timeout = read("TIMEOUT", :seconds) { |value| Check.seconds(:timeout, value) }
        { service: text("SERVICE"), tags: read("TAGS", :tags), ca_file: text("CA_FILE"), timeout: timeout }.compact
      end

      # Rewrites an exporter's ArgumentError, which begins with an argument's name, to name the
      # matching variable instead.
      def naming_variables
        yield
      rescue ArgumentError => e
        raise ArgumentError, e.message.sub(/\A[a-z_]+(?= )/) { |argument| "PROFILER_#{argument.upcase}" }
      end

      def text(name)
        Settings.text(ENV, "PROFILER_#{name}")
      end

      def read(name, kind, &block)
        Settings.read(ENV, "PROFILER_#{name}", kind, &block)
      end
    end

    start
    Attach::Listener.install if Attach::Listener.wanted?(default: false)
  end
end
