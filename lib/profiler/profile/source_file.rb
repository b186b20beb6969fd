# frozen_string_literal: true

module Profiler
  # Says whether a file belongs to the application, a gem or Ruby, and identifies it wherever it is installed.
  class SourceFile
    # Only RubyGems and Bundler lay out directories like this.
    INSTALLED = %r{/ruby/(?:gems/)?\d+\.\d+\.\d+[^/]*/(?:gems|extensions)/|/bundler/gems/|/vendor/cache/[^/]+-\h{12}/|
                   /specifications/(?:default/)?[^/]+\.gemspec\z}x
    # Captures the gem's name, without its version or Git revision, and the path within the gem.
    IN_GEM = %r{\A.*/(?:(?:bundler/gems|vendor/cache(?=/[^/]+-\h{12}/))/([^/]+?)(?:-\h{7,})?/|
                (?:gems|extensions/[^/]+/[^/]+)/([^/]+?)-\d+(?:\.[^/]*)?/|
                specifications/(?:default/)?([^/]+?)-\d[^/]*(?=\.gemspec\z))(.*)}mx
    STDLIB = %r{\A<internal:|/ruby/(?:\d+\.\d+\.\d+[^/]*|site_ruby|vendor_ruby)/|\A/usr/share/ruby(?:gems)?/}
    # The profiler's own files look like an application's when it runs from a checkout.
    OWN = %r{/(lib/profiler(?:/.*|\.rb))\z}m
    # Matches the release directories of deploy tools such as Capistrano.
    RELEASE = %r{/releases/[^/]*\d[^/]*(?=/)|/(?=\h*\d)\h{12,}(?=/)}

    class << self
      # Guesses from the path alone, for a profile that records nothing more about the file.
      def guess(path)
        found = IN_GEM.match(path)
        return in_gem(path, found.captures.first(3).compact.join, found[4].to_s) if found

        STDLIB.match(path)&.then { |root| in_stdlib(path, root.post_match) } ||
          OWN.match(path)&.then { |own| in_gem(path, "profiler", own[1].to_s) } || in_application(path)
      end

      def in_gem(path, name, inner) = new(path, :gem, name, "gem #{name}/#{inner}")
      def in_stdlib(path, inner) = new(path, :stdlib, (inner[/\A[\w-]+/] unless path[0] == "<"), "ruby #{inner}")
      def in_application(path, **digests) = new(path, :app, nil, path.gsub(RELEASE, "/release"), **digests)
    end

    # `origin` is :app, :gem or :stdlib, and `package` names the gem or the part of the standard library.
    # `key` is the same for every release and version of the file. `digest` and `line_digests` identify its
    # content, if that is known.
    attr_reader :path, :origin, :package, :key, :digest, :line_digests

    def initialize(path, origin, package, key, digest: nil, line_digests: {})
      @path = path
      @origin = origin
      @package = package
      @key = key
      @digest = digest
      @line_digests = line_digests.freeze
      freeze
    end

    def within?(gem_or_path) = gem_or_path == package || "#{path}/".start_with?("#{gem_or_path}/")
    def with(origin: self.origin, key: self.key) = SourceFile.new(path, origin, package, key, digest:, line_digests:)
  end
  private_constant :SourceFile
end
