# frozen_string_literal: true

require "etc"
require "open3"
require_relative "cache"
require_relative "musl_ruby"

module Gems
  # Uses one precompiled gem as a user would, on one Ruby, in a chroot that has no compiler, headers or libprotobuf-c.
  # Programs for another CPU run under qemu-user. The chroot needs root privileges.
  class Trial
    include Rake::FileUtilsExt

    DEBIAN_RUBIES = { "3.1" => "bookworm", "3.3" => "trixie" }.freeze
    # The mounts are in a namespace of their own, and end with the command.
    ENTER = 'mount -t proc proc "$0/proc" && exec chroot "$0" "$@"'
    # The Ruby for musl has no OpenSSL, which RubyGems would use for the gem's checksums.
    GEM_COMMAND = <<~RUBY
      %w[digest/sha2 rubygems/gem_runner rubygems/security].each { require _1 }
      Gem::Security.define_singleton_method(:create_digest) { Digest.const_get(_1).new }
      Gem::GemRunner.new.run(ARGV)
    RUBY

    # Returns a trial for every Ruby that is available for the target. For musl, Ruby has to be built, so
    # there is only one.
    def self.all(target)
      versions = target.platform == "x86_64-linux-gnu" ? Target::RUBIES : DEBIAN_RUBIES.keys
      versions = versions.last(1) if target.musl?
      versions.map { |version| new(target, version) }
    end

    def initialize(target, version)
      @target = target
      @version = version
      @root = "#{Cache::ROOT}/gems/root"
    end

    # Raises if anything fails.
    def run
      prepare_root
      ruby "-e", GEM_COMMAND, "--", "install", "--local", "--no-document", "--install-dir=/trial/gems",
           "--bindir=/trial/bin", *forcing, "/trial/#{File.basename(@target.gem)}"
      puts "", "#{@target.platform}, Ruby #{@version}", ruby(executable, "doctor")
      ruby executable, "run", "-o", "/trial/rdoc.pb.gz", "--", *ruby_command, "/trial/rdoc.rb", "uri"
      puts ruby("/trial/check.rb", "/trial/rdoc.pb.gz")
    end

    private

    def host_cpu = Etc.uname.fetch(:machine)
    def emulator = ("qemu-#{@target.cpu}-static" unless @target.cpu == host_cpu)
    def conda_ruby = (Cache.ruby(@version) unless DEBIAN_RUBIES.key?(@version))

    # Debian's Ruby 3.1 has an older RubyGems than the gems require. Both its installer and its binstub check that.
    def old_rubygems? = @version == "3.1"
    def forcing = old_rubygems? ? ["--force"] : []

    def executable
      "/#{Dir.glob(old_rubygems? ? "trial/gems/gems/*/exe/profiler" : "trial/bin/profiler", base: @root).fetch(0)}"
    end

    # These packages are only unpacked, because installing qemu would register it with the host's kernel.
    def tools = Cache.debian("tools", "bookworm", host_cpu, %w[busybox-static qemu-user-static])

    def ruby_command
      prefix = conda_ruby || (@target.musl? ? "/usr/local" : "/usr")
      # qemu's default processor uses pointer authentication, which is very slow to emulate.
      [*(%W[/trial/#{emulator} -cpu cortex-a72] if emulator), "#{prefix}/bin/ruby"]
    end

    def base_root
      release = DEBIAN_RUBIES.fetch(@version, "bookworm")
      return MuslRuby.new(@target, release, @version).root if @target.musl?

      Cache.debian("ruby", release, @target.cpu, %w[base-files ruby])
    end

    def prepare_root
      rm_rf @root
      sh "cp", "-a", base_root, @root
      if conda_ruby
        mkdir_p "#{@root}#{Cache::ROOT}"
        sh "cp", "-a", conda_ruby, "#{@root}#{Cache::ROOT}"
      end
      mkdir_p %W[#{@root}/trial/bin #{@root}/proc]
      # `profiler run` starts `cat`, and only the host CPU's programs can start without the emulator.
      cp "#{tools}/bin/busybox", "#{@root}/trial/bin/cat"
      cp [@target.gem, "examples/rdoc.rb", "#{__dir__}/check.rb", *("#{tools}/usr/bin/#{emulator}" if emulator)],
         "#{@root}/trial"
    end

    def ruby(*arguments)
      environment = { "PATH" => "/trial/bin:/usr/sbin:/usr/bin:/bin", "HOME" => "/trial", "GEM_HOME" => "/trial/gems",
                      "RUBYOPT" => "-EUTF-8" } # The root has no locales.
      output, status = Open3.capture2e(environment, "unshare", "--mount", "sh", "-c", ENTER, @root, *ruby_command,
                                       *arguments, unsetenv_others: true)
      status.success? ? output : raise("#{@target.platform}, Ruby #{@version}: #{arguments.join(" ")}\n#{output}")
    end
  end
end
