# frozen_string_literal: true

module Profiler
  # Which Rubies and systems the extension is for. Every Ruby reads this file, at install and at load.
  module Platform
    OLDEST_RUBY = [3, 1].freeze
    NEWEST_RUBY = [4, 0].freeze

    class << self
      # Why the extension cannot work here, or nil.
      def obstacle
        if RUBY_ENGINE != "ruby" then "it needs CRuby, and this is #{RUBY_ENGINE} #{RUBY_ENGINE_VERSION}"
        elsif compare_with(OLDEST_RUBY).negative?
          "it needs Ruby #{OLDEST_RUBY.join(".")} or later, and this is #{RUBY_VERSION}"
        elsif RUBY_PLATFORM.match?(/mswin|mingw/) then "it does not run on Windows"
        end
      end

      # Whether the extension is known to compile here. Elsewhere it is worth a try.
      def supported?
        obstacle.nil? && !compare_with(NEWEST_RUBY).positive? && RUBY_PLATFORM.match?(/\A(x86_64|aarch64)-linux/)
      end

      private

      def compare_with(version)
        (RUBY_VERSION.split(".").first(2).map(&:to_i) <=> version).to_i
      end
    end
  end
  private_constant :Platform
end
