# frozen_string_literal: true

require_relative "../base/check"

module Profiler
  # The built-in destinations of a Worker. An exporter is any object with call(profile), and it raises if the profile
  # did not arrive. The worker shields the application from an exporter's errors and slowness.
  module Exporters
    # The backend could not be reached, or was still failing after the last retry.
    class Unavailable < Error; end

    # The backend refused the upload, and would do so again.
    class Rejected < Error; end

    autoload :Datadog, Real::File.expand_path("datadog", __dir__.to_s)
    autoload :Directory, Real::File.expand_path("directory", __dir__.to_s)
    autoload :Pyroscope, Real::File.expand_path("pyroscope", __dir__.to_s)
  end
end
