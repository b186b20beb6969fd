# frozen_string_literal: true

require_relative "lib/profiler/version"

Gem::Specification.new do |spec|
  spec.name = "profiler"
  spec.version = Profiler::VERSION
  spec.authors = ["The profiler authors"]
  spec.license = "MIT"
  spec.summary = "A sampling profiler for Ruby that measures every thread's CPU and wall time in one run"
  spec.description = "Profiles CPU time, wall time, GC, GVL waits and memory, once or always on, and writes pprof, " \
                     "Firefox Profiler, speedscope, folded stacks, HTML or text."
  spec.metadata["rubygems_mfa_required"] = "true"
  # An unrelated gem has this name on rubygems.org. `gem push` refuses any other host than this, which cannot exist.
  spec.metadata["allowed_push_host"] = "https://do-not-push.invalid"
  # Profiling needs Ruby 3.1. An older Ruby installs the gem, and runs with profiling off.
  spec.required_ruby_version = ">= 2.6" # rubocop:disable Gemspec/RequiredRubyVersion

  patterns = %w[{exe,ext,lib,sig}/**/* docs/*.md CHANGELOG.md LICENSE README.md]
  spec.files = Dir.glob(patterns, base: __dir__).grep_v(/\.(so|bundle|o|log)\z/)
                  .select { |path| File.file?(File.join(__dir__, path)) }
  spec.bindir = "exe"
  spec.executables = spec.files.grep(%r{\Aexe/}).map { |path| File.basename(path) }
  spec.extensions = ["ext/profiler/extconf.rb"]
end
