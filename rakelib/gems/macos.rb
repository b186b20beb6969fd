# frozen_string_literal: true

require "etc"
require "open3"
require_relative "cache"

module Gems
  # Cross-compiles for macOS on Linux, by running extconf.rb and make with `zig cc` and its copy of Apple's headers.
  # Warnings are errors, and every symbol must come from macOS, Ruby, zlib or protobuf-c. The result is never run.
  class MacOS
    include Rake::FileUtilsExt

    RUBY = "3.4"
    COMPILER = "#{Cache::ZIG} cc -target aarch64-macos.11.0".freeze
    HOME = File.expand_path("tmp/gems/macos")

    def build
      rm_rf HOME
      mkdir_p "#{HOME}/include"
      cp_r "/usr/include/protobuf-c", "#{HOME}/include"
      libraries.each { |name, path| write_stub(name, path) }
      File.write("#{HOME}/build.rb", script)
      Cache.run_ruby(RUBY, { "PROFILER_STRICT" => "1" }, "-C", HOME, "build.rb")
      abort "extconf.rb did not find Mach" unless File.read("#{HOME}/Makefile").include?("-DHAVE_MACH")
    end

    private

    def libraries
      %w[z protobuf-c].to_h { |name| [name, `cc -print-file-name=lib#{name}.so`.chomp] }
                      .merge("ruby" => "#{Cache.ruby(RUBY)}/lib/libruby.so")
    end

    # Writes a stub library in Apple's .tbd text format, with the exports of the Linux library.
    def write_stub(name, path)
      listing, status = Open3.capture2("nm", "--dynamic", "--defined-only", path)
      abort "cannot list the symbols of #{path}" unless status.success?
      File.write("#{HOME}/lib#{name}.tbd", <<~YAML)
        --- !tapi-tbd
        tbd-version: 4
        targets: [ arm64-macos ]
        install-name: '/usr/lib/lib#{name}.dylib'
        exports:
          - targets: [ arm64-macos ]
            symbols: [ #{listing.scan(/ [TDBRW] (\w+)/).map { |(symbol)| "_#{symbol}" }.join(", ")} ]
        ...
      YAML
    end

    def script = <<~RUBY
      [RbConfig::CONFIG, RbConfig::MAKEFILE_CONFIG].each { |config| config.update(#{settings.inspect}) }
      load $0 = #{File.expand_path("ext/profiler/extconf.rb").dump}
      exit system("make", "-s", "-j#{Etc.nprocessors}")
    RUBY

    # We use Ruby's headers for Linux, which would declare strlcpy and strlcat a second time unless
    # told that they exist.
    def settings
      unset = %w[LIBS LDFLAGS DLDFLAGS RPATHFLAG cflags warnflags debugflags].to_h { |name| [name, ""] }
      unset.merge(
        %w[LIBRUBYARG LIBRUBYARG_SHARED LIBRUBYARG_STATIC].to_h { |name| [name, "-lruby"] },
        "CC" => COMPILER, "LDSHARED" => "#{COMPILER} -shared", "host_cpu" => "aarch64", "libdir" => HOME,
        "PKG_CONFIG" => "false", "CFLAGS" => "-O0 -g0 -fno-sanitize=undefined",
        "CPPFLAGS" => "-isystem #{HOME}/include -DHAVE_STRLCPY -DHAVE_STRLCAT"
      )
    end
  end
end
