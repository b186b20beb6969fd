# frozen_string_literal: true

require "rake/extensiontask"

Rake::ExtensionTask.new("profiler_native") do |extension|
  extension.ext_dir = "ext/profiler"
  extension.lib_dir = "lib/profiler/#{RUBY_VERSION[/\d+\.\d+/]}"
  extension.source_pattern = "**/*.{c,h}"
end
