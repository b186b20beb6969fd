# frozen_string_literal: true

desc "Run the Rails example under load with every feature on, beside the app alone (30 minutes)"
task :soak, [:minutes] => :compile do |_task, arguments|
  # The example chooses its own gems, and the bundle may hold a version that it refuses.
  run = -> { ruby "bench/soak", *arguments[:minutes] }
  defined?(Bundler) ? Bundler.with_unbundled_env(&run) : run.call
end
