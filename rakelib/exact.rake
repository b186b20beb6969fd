# frozen_string_literal: true

desc "Sample at the highest rate while the VM's stack changes in every way, for that many seconds (600)"
task :exact, [:seconds] do |_task, arguments|
  sh({ "PROFILER_EXACT_SECONDS" => arguments[:seconds] || "600", "PROFILER_HAZARDS" => "long" },
     "bin/test", "--format", "documentation", "spec/hazards/exact_spec.rb")
end
