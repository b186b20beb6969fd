# frozen_string_literal: true

desc "Run the Rails example under load with every feature on, beside the app alone (30 minutes)"
task :soak, [:minutes] => :compile do |_task, arguments|
  ruby "bench/soak", *arguments[:minutes]
end
