# frozen_string_literal: true

require "socket"

module Profiler
  module Exporters
    class Datadog
      # The tags of an upload. Arguments override variables such as DD_SERVICE, which override DD_TAGS.
      class Tags
        MAX_TAG_BYTES = 200
        VARIABLES = {
          "service" => "DD_SERVICE", "env" => "DD_ENV", "version" => "DD_VERSION", "host" => "DD_HOSTNAME",
          "git.commit.sha" => "DD_GIT_COMMIT_SHA", "git.repository_url" => "DD_GIT_REPOSITORY_URL"
        }.freeze
        RUNTIME = {
          "language" => "ruby", "runtime" => "ruby", "runtime_engine" => RUBY_ENGINE,
          "runtime_platform" => RUBY_PLATFORM, "runtime_version" => RUBY_VERSION, "profiler_version" => VERSION
        }.freeze

        def initialize(env, given)
          defaults = { "service" => Text.program_name, "host" => Real.hostname }
          listed = Settings.read(env, "DD_TAGS", :tags) || {}
          named = VARIABLES.transform_values { |name| Settings.text(env, name) }
          @tags = [defaults, listed, named, given, RUNTIME].flat_map { |tags| clean(tags) }.to_h
        end

        def [](name) = @tags[name]

        # Returns the tags as text, and advances the sequence number. A forked child has a new runtime id
        # and counts from zero.
        def for_upload
          unless @pid == Real.pid
            @runtime_id = Real::Random.new.uuid
            @sequence = -1
            @pid = Real.pid
          end
          own = { "runtime-id" => @tags["runtime-id"] || tracer_id || @runtime_id, "process_id" => @pid.to_s,
                  "profile_seq" => (@sequence += 1).to_s }
          @tags.merge(own).map { |pair| pair.join(":") }.join(",")
        end

        private

        # Datadog links a trace to the profiles that have its runtime id. The tracer renews the id after a fork.
        def tracer_id = (::Datadog::Core::Environment::Identity.id if defined?(::Datadog::Core::Environment::Identity))

        def clean(tags)
          tags.filter_map do |key, value|
            name = Text.clean(key, /[,:[:space:][:cntrl:]]/, MAX_TAG_BYTES / 2)
            # A repository's URL often holds a token.
            whole = Text.clean(value, /[,[:cntrl:]]/, 4096).sub(%r{(?<=://)[^/]*@}, "")
            text = Text.cut(whole, MAX_TAG_BYTES - name.bytesize - 1).sub(/[: ]+\z/, "")
            [name, text] unless name.empty? || text.empty?
          end
        end
      end
    end
  end
end
