# frozen_string_literal: true

require "stringio"
require_relative "../../profiler"
require_relative "rack_body"

module Profiler
  # A request that asked for its own profile. This object is also the Rack body of the response.
  #
  # Rack lets a middleware read a streamed body only while the server reads the middleware's body, perhaps on another
  # fiber. So each stage of the request has a session of its own, and their profiles are merged.
  class ProfiledRequest
    KEY = "profiler.profiled_request"
    # Rails answers with an error page of its own, and leaves the exception here.
    RAILS_ERROR = "action_dispatch.exception"
    BACKTRACE_LINES = 200

    # The stream for a body that responds to `call`. It discards what is written.
    class NullStream < StringIO
      def write(*texts) = texts.sum { |text| text.to_s.bytesize }
    end

    # The application's HTTP status, or nil if it raised.
    attr_reader :status

    def initialize(env, format, options)
      @env = env
      @format = format
      @options = options
      @thread = Thread.current
      @stages = {}
      query = env["QUERY_STRING"].to_s.b.split("&").grep_v(RequestProfiler::PARAMETER).join("&")
      path = env["SCRIPT_NAME"].to_s.b + env["PATH_INFO"].to_s.b
      @path = query.empty? ? path : "#{path}?#{query}"
      @method = env["REQUEST_METHOD"].to_s
    end

    # Calls the application. Returns the rendered profile, or nil if the body streams and `each` has to finish the work.
    def run(app)
      @env[KEY] = self
      streams = stage do
        @status, headers, @body = app.call(@env)
        @hijack = headers[RackBody::HIJACK] if headers.is_a?(Hash)
        next true if @hijack || !(@body.respond_to?(:to_ary) && @body.to_ary.is_a?(Array))

        close_body
      end
      answer unless streams
    end

    # Rack requires a middleware to yield at least once for each chunk of the body that it wraps.
    def each
      stage do
        read_body { yield "" }
        close_body
      end
      yield answer unless @method == "HEAD"
    end

    # Stops any session that is still running. A server that reads the body in a fiber abandons that fiber in the middle
    # of a stage when the client disconnects.
    def close
      close_body
    ensure
      @stages.dup.each_key(&:stop)
    end

    # Adds the block to the profile, if it runs on a thread that the request's own sessions leave out.
    def follow(&) = Thread.current == @thread || @options[:threads].to_s != "current" ? yield : record(&)

    private

    def read_body(&)
      return @body.each(&) if @body.respond_to?(:each) && !@hijack

      (@hijack || @body).call(NullStream.new)
    end

    def close_body
      body = @body
      @body = nil
      body.close if body.respond_to?(:close)
      nil
    end

    # Only the HTML page can show an exception, so the other formats let it propagate.
    def stage(&)
      record(&)
    rescue SignalException, SystemExit, NoMemoryError
      raise
    rescue Exception => e # rubocop:disable Lint/RescueException
      close_body
      raise unless @format == :html

      @error = e
      Log.warn("a profiled request raised #{e.class} at #{e.backtrace&.first}")
      nil
    end

    def record
      capture = Capture.new(**@options, format: @format)
      @stages[capture] = result = Queue.new
      capture.start
      yield
    ensure
      finish(capture, result) if capture && result
    end

    # Closes the queue even if `stop` raises, or `answer` would wait on it for ever.
    def finish(capture, result)
      result.push(capture.stop)
    ensure
      result.close
    end

    # Renders the merged profile, after waiting for the stages on other threads.
    def answer
      profiles = @stages.values.filter_map(&:pop)
      error = @error
      # Without a profile there is no page to show the exception on.
      raise error if error && profiles.empty?

      Log.contain("cannot write the profile") { render(Profile.merge(profiles)) } || ""
    end

    def render(profile)
      return Formats.render(@format, profile) unless @format == :html

      Formats::Html.new(profile, request: { method: @method, path: @path, status:, **failure }).render
    end

    def failure
      error = @error || @env[RAILS_ERROR]
      return {} unless error.is_a?(Exception)

      lines = error.backtrace.to_a.map(&:b)
      { error: "#{error.class}: ".b + error.message.b, raised_at: place(lines),
        backtrace: lines.first(BACKTRACE_LINES).join("\n") }
    end

    # Returns the application's innermost line, or else the innermost of all.
    def place(backtrace)
      places = backtrace.filter_map { |line| String.new(line, encoding: Encoding::UTF_8).scrub[/\A.+?:\d+(?=:|\z)/] }
      place = places.find { |each| Report::Origin.of_path(each) == :app } || places.first
      place && Report::Caption.path(place)
    end
  end
  private_constant :ProfiledRequest
end
