# frozen_string_literal: true

require_relative "profiler/version"
require_relative "profiler/native"
require_relative "profiler/profile"
require_relative "profiler/gc_tracker/api"

Profiler.autoload(:Exporters, File.expand_path("profiler/exporters", __dir__))
Profiler.autoload(:Worker, File.expand_path("profiler/worker", __dir__))
