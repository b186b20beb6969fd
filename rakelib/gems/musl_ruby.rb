# frozen_string_literal: true

require_relative "cache"

module Gems
  # Debian has musl but no Ruby for it, so the tests build one from Debian's sources, into a root of its own.
  class MuslRuby
    include Rake::FileUtilsExt

    EXTENSIONS = %w[cgi/escape date digest digest/sha2 erb/escape etc fcntl io/console io/nonblock io/wait json
                    json/generator json/parser monitor objspace pathname psych rbconfig/sizeof ripper socket stringio
                    strscan zlib].freeze
    YAML_VERSION = %w[-DYAML_VERSION_MAJOR=0 -DYAML_VERSION_MINOR=2 -DYAML_VERSION_PATCH=5
                      -DYAML_VERSION_STRING="0.2.5"].freeze

    def initialize(target, release, version)
      @target = target
      @release = release
      @version = version
    end

    def root
      Cache.folder("musl-ruby-#{@version}-#{@target.cpu}") do |root|
        sh "cp", "-a", "#{Cache.debian("musl", @release, @target.cpu, %w[musl])}/.", root
        mkdir_p %W[#{root}/usr/include #{root}/usr/local/lib #{root}/lib #{root}/etc #{root}/build]
        File.write("#{root}/etc/ld-musl-#{@target.cpu}.path", "/usr/local/lib\n")
        loader = "ld-musl-#{@target.cpu}.so.1"
        ln_s "../usr/lib/#{loader}", "#{root}/lib" unless File.symlink?("#{root}/lib/#{loader}")
        build_library(root, "z", 1, Dir["#{source("zlib")}/*.c"], "-DHAVE_UNISTD_H")
        build_library(root, "yaml", 2, Dir["#{source("libyaml")}/src/*.c"], *YAML_VERSION)
        build_ruby(root)
        rm_rf "#{root}/build"
      end
    end

    private

    def source(package) = Cache.source(package, @release)
    def includes = ["-I#{source("zlib")}", "-I#{source("libyaml")}/include"]

    # Unoptimised gcc, which takes a fraction of zig's time. musl's specs name its files by their installed paths.
    def compiler
      @compiler ||= begin
        musl = Cache.debian("musl-dev", @release, @target.cpu, %w[musl-dev])
        specs = File.read("#{musl}/usr/lib/#{@target.cpu}-linux-musl/musl-gcc.specs")
        File.write("#{musl}/specs", specs.gsub("/usr/", "#{musl}/usr/"))
        ["#{@target.cpu}-linux-gnu-gcc", "-specs=#{musl}/specs", *("-mno-outline-atomics" if @target.cpu == "aarch64")]
      end
    end

    def build_library(root, name, number, files, *flags)
      library = "lib#{name}.so.#{number}"
      sh(*compiler, "-shared", "-fPIC", *includes, *flags, *files, "-Wl,-soname,#{library}",
         "-o", "#{root}/usr/local/lib/#{library}")
      ln_s library, "#{root}/usr/local/lib/lib#{name}.so"
    end

    def build_ruby(root)
      sources = source("ruby#{@version}")
      options = { chdir: "#{root}/build", out: "#{root}/build.log" }
      Bundler.with_unbundled_env do
        sh "autoreconf", "--install", chdir: sources
        sh "#{sources}/configure", *configuration(root), **options
        sh "make", **options
        sh "make", "install-nodoc", "DESTDIR=#{root}", **options
      end
    end

    def configuration(root)
      ["--host=#{@target.platform}", "--build=#{RbConfig::CONFIG["build"]}", "--enable-shared", "--disable-install-doc",
       "--disable-yjit", "--disable-rjit", "--disable-jit-support", "--with-ext=#{EXTENSIONS.join(",")}",
       "--with-baseruby=#{Cache.ruby(@version)}/bin/ruby", "CC=#{compiler.join(" ")}", "OBJCOPY=:",
       "CPPFLAGS=#{includes.join(" ")}", "LDFLAGS=-L#{root}/usr/local/lib",
       "optflags=-O0", "debugflags=-g0", "warnflags=-w", "cross_compiling=yes",
       "ac_cv_func_crypt_r=no"] # Debian's musl has no header for it.
    end
  end
end
