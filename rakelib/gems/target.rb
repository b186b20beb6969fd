# frozen_string_literal: true

require "yaml"
require_relative "../../lib/profiler/version"
require_relative "cache"
require_relative "platforms"

module Gems
  # One precompiled gem. `zig cc` is the compiler, and rake-compiler drives it with an rbconfig.rb for each Ruby.
  class Target
    include Rake::FileUtilsExt

    RUBIES = %w[3.1 3.2 3.3 3.4 4.0].freeze
    # RubyGems before 3.3.22 would drop "-gnu" from a gem's platform, so this Ruby packs the gems.
    PACKING_RUBY = "3.4"
    HEADERS = %w[protobuf-c zlib.h zconf.h elfutils dwarf.h gelf.h libelf.h].freeze

    # Returns all targets if `platforms` is empty.
    def self.named(platforms)
      known = Platforms::TRIPLES.keys
      unknown = platforms - known
      abort "unknown platform #{unknown.first}; the platforms are #{known.join(", ")}" if unknown.any?
      (platforms.empty? ? known : platforms).map { |platform| new(platform) }
    end

    attr_reader :platform

    def initialize(platform)
      @platform = platform
      @home = File.expand_path("tmp/gems/#{platform}")
    end

    def cpu = platform[/\A[^-]+/]
    def musl? = platform.end_with?("musl")
    def gem = "pkg/profiler-#{Profiler::VERSION}-#{platform}.gem"

    # Always builds from scratch, so that no stale file can be packed. zig caches the objects whose
    # sources are unchanged.
    def build
      rm_rf [@home, gem, gem.delete_suffix(".gem")]
      mkdir_p "#{@home}/.rake-compiler"
      gather_libraries
      rbconfigs = RUBIES.to_h { |version| ["rbconfig-#{platform}-#{version}.0", write_rbconfig(version)] }
      File.write("#{@home}/.rake-compiler/config.yml", YAML.dump(rbconfigs))
      rake_compiler = Gem::Specification.find_by_name("rake-compiler").full_require_paths.first
      Cache.run_ruby(PACKING_RUBY, environment, "-I", rake_compiler, "#{Cache.ruby(PACKING_RUBY)}/bin/rake", "-q",
                     "-f", "#{__dir__}/Rakefile", "-R", @home, "native:#{platform}", gem)
      rm_rf gem.delete_suffix(".gem")
    end

    private

    def compiler = "#{Cache::ZIG} cc -target #{Platforms::TRIPLES.fetch(platform)}"
    def packages = Cache.debian("libraries", "bookworm", cpu, %w[libprotobuf-c-dev zlib1g-dev libdw-dev])

    # rake-compiler looks for its settings under HOME.
    def environment
      { "HOME" => @home, "PROFILER_PLATFORM" => platform,
        "RUBY_CC_VERSION" => RUBIES.map { |version| "#{version}.0" }.join(":"),
        "PROFILER_NOTICE" => "#{packages}/usr/share/doc/libprotobuf-c1/copyright" }
    end

    # Copies only the files that we need, or Debian's C library would hide zig's. We leave out libprotobuf-c.so, so that
    # the static archive is linked.
    def gather_libraries
      mkdir_p %W[#{@home}/include #{@home}/lib]
      cp_r HEADERS.map { |name| "#{packages}/usr/include/#{name}" }, "#{@home}/include"
      cp "#{packages}/usr/lib/#{cpu}-linux-gnu/libprotobuf-c.a", "#{@home}/lib"
      cp Dir["#{packages}/{,usr/}lib/#{cpu}-linux-gnu/libz.so.1"].first, "#{@home}/lib/libz.so"
      File.write("#{@home}/exports", "{ global: Init_profiler_native; local: *; };\n")
    end

    # Ruby's public headers are the same on all of these platforms, so we use those of the x86-64 Rubies.
    def write_rbconfig(version)
      real = Dir["#{Cache.ruby(version)}/lib/ruby/#{version}.0/*/rbconfig.rb"].first
      mkdir_p "#{@home}/#{version}/#{platform}"
      cp File.expand_path("../../mkmf.rb", real), "#{@home}/#{version}"
      "#{@home}/#{version}/#{platform}/rbconfig.rb".tap do |path|
        File.write(path, <<~RUBY)
          load #{real.dump}
          [RbConfig::CONFIG, RbConfig::MAKEFILE_CONFIG].each { |config| config.update(#{settings.inspect}) }
        RUBY
      end
    end

    # Nothing links to libruby, because the Ruby that loads the extension provides its symbols.
    def settings
      unset = %w[LIBRUBYARG LIBRUBYARG_SHARED LIBRUBYARG_STATIC LIBS LDFLAGS RPATHFLAG cflags warnflags debugflags]
      unset.to_h { |name| [name, ""] }.merge(
        "CC" => compiler, "LDSHARED" => "#{compiler} -shared", "host_cpu" => cpu, "libdir" => "#{@home}/lib",
        "PKG_CONFIG" => "false", "CPPFLAGS" => "-isystem #{@home}/include",
        "CFLAGS" => "-O2 -g0 -fPIC -fasynchronous-unwind-tables -fstack-protector-strong",
        "DLDFLAGS" => "-Wl,--version-script=#{@home}/exports -Wl,--build-id -Wl,-z,now -Wl,-S"
      )
    end
  end
end
