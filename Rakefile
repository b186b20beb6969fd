# frozen_string_literal: true

require "rake/extensiontask"

# Each set of build switches keeps its own objects.
switches = %w[STRICT PORTABLE SANITIZE].select { |name| ENV.key?("PROFILER_#{name}") }

compile = Rake::ExtensionTask.new("profiler_native") do |extension|
  extension.ext_dir = "ext/profiler"
  extension.lib_dir = "lib/profiler/#{RUBY_VERSION[/\d+\.\d+/]}"
  extension.tmp_dir = ["tmp/compile", *switches].join("-").downcase
  extension.source_pattern = "**/*.{c,h}"
end

# The Makefile lists the sources, so it is stale once a folder gains or loses a file.
file "#{compile.tmp_dir}/#{compile.platform}/#{compile.name}/#{RUBY_VERSION}/Makefile" => Dir["ext/profiler/**/"]

desc "Run the specs"
task(:spec) { sh "bin/test" }

desc "Run the linters and the type checker"
task(:lint) { sh "bin/lint" }

task default: %i[spec lint]
