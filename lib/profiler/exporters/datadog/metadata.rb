# frozen_string_literal: true

require "etc"
require "rbconfig"
require_relative "container"

module Profiler
  module Exporters
    class Datadog
      # What an upload says about the program and the window, beside the profile.
      module Metadata
        LOADED_AT = Real.time.utc.strftime("%FT%TZ").freeze
        ENDPOINTS = Projection.new(sample_types: { requests: :requests }, max_depth: 0,
                                   labels: { Labels::ENDPOINT => Documents::Copy::UNCHANGED })

        class << self
          def info(tags)
            kernel = Etc.uname.transform_values { |value| Text.utf8(value) }
            { platform: { container_id: Container.id, hostname: tags["host"], kernel_name: kernel[:sysname],
                          kernel_release: kernel[:release], kernel_version: kernel[:version] },
              runtime: { engine: RUBY_ENGINE, version: RUBY_VERSION, platform: RUBY_PLATFORM, gc_tuning: },
              application: { start_time: LOADED_AT, env: tags["env"], service: tags["service"],
                             version: tags["version"] },
              profiler: { version: VERSION } }
          end

          # Datadog's "Only my code" hides the frames under these paths. Default gems are covered by the
          # standard library's.
          def code_provenance
            loaded = defined?(Gem) ? Gem.loaded_specs.values : [] # : Array[untyped]
            gems = loaded.reject(&:default_gem?)
            { v1: [library("standard library", "stdlib", RUBY_VERSION, RbConfig::CONFIG.fetch("rubylibdir")),
                   *gems.map { |spec| library("library", spec.name, spec.version.to_s, spec.full_gem_path) }] }
          end

          def metrics(profile)
            waits = profile.threads.filter_map(&:gvl_wait_ns)
            waits.empty? ? [] : [["ruby_global_lock_wait_time_total", waits.sum]]
          end

          # Returns nil if there were no requests.
          def endpoint_counts(profile)
            counts = {} # : Hash[Profile::label, Integer]
            ENDPOINTS.call(profile)&.samples&.each do |sample|
              endpoint = sample.labels[Labels::ENDPOINT]
              counts[endpoint] = counts.fetch(endpoint, 0) + sample.values.fetch(:requests) if endpoint
            end
            counts unless counts.empty?
          end

          private

          def gc_tuning
            ENV.to_h.select { |name, _| name.b.match?(/\ARUBY_GC_\w+\z/) }.transform_values { Text.utf8(_1) }
          end

          def library(kind, name, version, path) = { kind:, name:, version:, paths: [Text.utf8(path)] }
        end
      end
    end
  end
end
