# frozen_string_literal: true

require_relative "site_names/search"

module Profiler
  # Before Ruby 3.3, another thread's stack comes as backtrace locations, which name a method but not its class.
  # This finds the class among the loaded modules. A site is [label, path, absolute path, line, place], and a guess is
  # [name, file, first line], without a file for a C method.
  module SiteNames
    # A search walks the heap, so guesses are kept, up to this many.
    REMEMBERED_GUESSES = 20_000

    @guesses = {}

    def self.guess(sites)
      guesses = @guesses.size > REMEMBERED_GUESSES ? @guesses.slice(*sites) : @guesses
      unknown = sites.reject { |site| guesses.key?(site) }
      guesses = guesses.merge(Search.new(unknown).guesses) if unknown.any?
      (@guesses = guesses).values_at(*sites)
    end
  end
  private_constant :SiteNames
end
