# frozen_string_literal: true

require_relative "gems/macos"
require_relative "gems/target"
require_relative "gems/trial"

desc "Build the source gem and the precompiled gems into pkg/. Name platforms to build only those."
task :gems do |_task, arguments|
  targets = Gems::Target.named(arguments.to_a)
  sh "bin/setup", "gems"
  mkdir_p "pkg"
  sh "gem", "build", "profiler.gemspec", "--output", "pkg/profiler-#{Profiler::VERSION}.gem"
  targets.each(&:build)
end

namespace :gems do
  desc "Compile and link the extension for macOS on ARM64, as a check of the sources. It makes no gem."
  task :macos do
    sh "bin/setup", "macos"
    Gems::MacOS.new.build
  end

  desc "Install each precompiled gem of pkg/ in minimal roots, and check its profiles. Needs root."
  task :test do |_task, arguments|
    trials = Gems::Target.named(arguments.to_a).flat_map { |target| Gems::Trial.all(target) }
    sh "bin/setup", "gems"
    trials.each(&:run)
  end
end
