# frozen_string_literal: true

desc "Measure the profiler beside its peers (18 minutes), or only some measures: rake bench[compute,rails]"
task bench: :compile do |_task, arguments|
  run = -> { ruby "bench/run", *arguments.extras }
  defined?(Bundler) ? Bundler.with_unbundled_env(&run) : run.call
end
