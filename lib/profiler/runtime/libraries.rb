# frozen_string_literal: true

require "rbconfig"

module Profiler
  # Lists the directories of this process's gems and standard library, which a reader of its profile could only guess.
  module Libraries
    STDLIB = RbConfig::CONFIG.values_at("rubylibdir", "rubyarchdir", "sitedir", "vendordir").compact.freeze
    OWN = __dir__.to_s.delete_suffix("/profiler/runtime").freeze
    GEMSPEC = %r{/specifications/(?:default/)?[^/]+\z}

    @known = [-1, ""]

    class << self
      # Returns them in the format that the C function `source_files_describe` takes.
      def directories
        count = specifications.size
        @known = [count, list] unless @known.first == count
        @known.last
      end

      private

      # We ask RubyGems only for what it has already computed. Calling Gem.path could settle its
      # configuration too early.
      def specifications = defined?(::Gem) && ::Gem.respond_to?(:loaded_specs) ? ::Gem.loaded_specs : {}

      def list
        homes = specifications.values.filter_map { |specification| GEMSPEC.match(specification.loaded_from.to_s.b) }
        pairs = [*homes.map { |home| ["gems", "#{home.pre_match}/gems"] }.uniq,
                 *STDLIB.map { |directory| ["stdlib", directory] }, ["own", OWN]]
        pairs.select { |_, directory| directory&.start_with?("/") }.flatten.map { |text| "#{text.b}\0" }.join.freeze
      end
    end
  end
  private_constant :Libraries
end
