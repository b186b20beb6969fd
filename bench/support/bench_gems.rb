# frozen_string_literal: true

require "fileutils"
require "rbconfig"

# The gems of bench/Gemfile. They get a folder of their own, and are then loaded without Bundler.
module BenchGems
  SERIES = RUBY_VERSION[/\d+\.\d+/]
  CACHE = File.join(ENV.fetch("XDG_CACHE_HOME") { File.join(Dir.home, ".cache") }, "profiler")

  class << self
    # For this process and its children. Installs what is missing.
    def use
      ENV["GEM_PATH"] = Gem.path.join(File::PATH_SEPARATOR)
      ENV["GEM_HOME"] = File.join(CACHE, "bench-gems-#{SERIES}")
      bundle("check", "--dry-run", %i[out err] => File::NULL) || bundle("install", out: :err) ||
        warn("Some of bench/Gemfile did not install. Going on without it.")
      Gem.clear_paths
      @used = true
    end

    def version(name) = Gem::Specification.find_all_by_name(name).map(&:version).max

    def installed?(name)
      use unless @used
      !version(name).nil?
    end

    private

    # A Gemfile for each Ruby gives each its own lock file. bin/setup links compilers into the cache.
    def bundle(*arguments, **redirections)
      gemfile = File.expand_path("../../tmp/gemfiles/bench-#{SERIES}.gemfile", __dir__)
      FileUtils.mkdir_p(File.dirname(gemfile))
      File.write(gemfile, %(eval_gemfile "../../bench/Gemfile"\n))
      environment = { "BUNDLE_GEMFILE" => gemfile, "PATH" => "#{ENV.fetch("PATH")}:#{CACHE}/bin" }
      system(environment, RbConfig.ruby, Gem.bin_path("bundler", "bundle"), *arguments, **redirections)
    end
  end
end
