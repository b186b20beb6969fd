# frozen_string_literal: true

Dir[File.expand_path("../measures/*.rb", __dir__)].each { |path| require path }

# Every measure, by the name that picks it: its class and its arguments.
PLAN = {
  "compute" => [Measures::Overhead, { name: "compute" }],
  "allocate" => [Measures::Overhead, { name: "allocate" }],
  "switch" => [Measures::Overhead, { name: "switch" }],
  "syscalls" => [Measures::Overhead, { name: "syscalls", seconds: 15 }],
  "parked" => [Measures::Overhead, { name: "1,000 parked threads", program: "compute", parked: 1000, lead_in: 0.06 }],
  "fast" => [Measures::Overhead, { name: "compute at 1 ms", program: "compute", interval_ms: 1, seconds: 15 }],
  "rdoc" => [Measures::Overhead, { name: "RDoc", program: "rdoc", seconds: 50 }]
}.freeze
