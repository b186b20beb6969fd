# frozen_string_literal: true

desc "Run the hazard specs with their long counts"
task :hazards do
  sh({ "PROFILER_HAZARDS" => "long" }, "bin/test", "--format", "documentation", "spec/hazards")
end
