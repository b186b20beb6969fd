# frozen_string_literal: true

require "rake/file_utils_ext"

module Gems
  # Caches what the builds and their tests download or make, in the directory where bin/setup installs.
  module Cache
    extend Rake::FileUtilsExt

    ROOT = File.join(ENV.fetch("XDG_CACHE_HOME") { File.join(Dir.home, ".cache") }, "profiler")
    ZIG = File.join(ROOT, "zig/bin/zig")
    MIRROR = "http://deb.debian.org/debian"
    KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
    DEBIAN_ARCHITECTURES = { "x86_64" => "amd64", "aarch64" => "arm64" }.freeze

    class << self
      def ruby(version) = File.join(ROOT, "ruby-#{version}")

      # Runs that Ruby for a build with zig, without the caller's gems, bundle or options.
      def run_ruby(version, environment, *arguments)
        unset = ENV.keys.grep(/\A(BUNDLE|GEM_|RUBYOPT|RUBYLIB|PROFILER_)/).to_h { |name| [name, nil] }
        sh unset.merge(environment, "ZIG_GLOBAL_CACHE_DIR" => "#{ROOT}/gems/zig"), "#{ruby(version)}/bin/ruby",
           *arguments
      end

      # Returns the path of the folder with this name. The block fills it, unless an earlier run finished doing so.
      def folder(name)
        path = File.join(ROOT, "gems", name)
        return path if File.exist?("#{path}.done")

        rm_rf path
        mkdir_p path
        yield path
        touch "#{path}.done"
        path
      end

      # Returns a root directory with these Debian packages and their dependencies, unpacked but not configured.
      def debian(name, release, cpu, packages)
        folder("#{name}-#{release}-#{cpu}") do |path|
          sh "mmdebstrap", "--quiet", "--variant=extract", "--architectures=#{DEBIAN_ARCHITECTURES.fetch(cpu)}",
             "--include=#{packages.join(",")}", release, path
        end
      end

      # Returns the folder of the package's Debian sources. apt keeps its lists there, so the system's stay unchanged.
      def source(package, release)
        path = folder("source-#{package}-#{release}") do |folder|
          mkdir_p "#{folder}/lists/partial"
          File.write("#{folder}/sources.list", "deb-src [signed-by=#{KEYRING}] #{MIRROR} #{release} main\n")
          apt = %W[apt-get -qq -o Dir::Etc::SourceList=#{folder}/sources.list -o Dir::Etc::SourceParts=-
                   -o Dir::State::Lists=#{folder}/lists -o Dir::Cache=#{folder}]
          sh(*apt, "update")
          sh(*apt, "source", package, chdir: folder)
        end
        Dir["#{path}/#{package}-*/"].first.chop
      end
    end
  end
end
