# frozen_string_literal: true

require_relative "documents/comments"
require_relative "documents/facts"
require_relative "source_file"

module Profiler
  # Finds the SourceFile of each path in a profile, from what the profiled process recorded, or else by a guess.
  class SourceFiles
    NONE = SourceFile.in_application("")
    # Splits a path under the gems directory into the gem's name and the path within the gem.
    VERSIONED = %r{\A([^/]+?)(?:-\d[^/]*)?/(.*)}m

    def initialize(comments)
      @files = Documents::Comments.new.add(comments)
      @directories = %w[gems stdlib own].flat_map do |kind|
        Documents::Facts.values(comments, kind).map { |directory| ["#{directory}/", kind] }
      end
      @adopted = Documents::Facts.values(comments, "app")
      @known = { "" => NONE }
    end

    def [](path) = @known[path] ||= adopt(recorded(path))

    private

    def recorded(path)
      guess = SourceFile.guess(path)
      directory, kind = @directories.select { |each, _| path.start_with?(each) }.max_by { |each, _| each.size }
      return in_library(guess, kind, path.delete_prefix(directory)) if directory

      digests = @files.digests(path)
      digests && !SourceFile::INSTALLED.match?(path) ? SourceFile.in_application(path, **digests) : guess
    end

    # If the guess has the right origin we keep it, so that the file has the same key as in a profile
    # without these facts.
    def in_library(guess, kind, inner)
      return guess if guess.origin == (kind == "stdlib" ? :stdlib : :gem)
      return SourceFile.in_stdlib(guess.path, inner) if kind == "stdlib"

      name, rest = kind == "own" ? ["profiler", "lib/#{inner}"] : VERSIONED.match(inner)&.captures
      SourceFile.in_gem(guess.path, name || inner, rest.to_s)
    end

    def adopt(file) = @adopted.any? { |name| file.within?(name) } ? file.with(origin: :app) : file
  end
  private_constant :SourceFiles
end
