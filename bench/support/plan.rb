# frozen_string_literal: true

require_relative "measure"
Dir[File.expand_path("../measures/*.rb", __dir__)].each { |path| require path }

# Every measure, by the name that picks it: its class and its arguments.
PLAN = {
  "compute" => [Measures::Overhead, { name: "compute", seconds: 20 }],
  "allocate" => [Measures::Overhead, { name: "allocate" }],
  "long_loop" => [Measures::Overhead, { name: "long_loop", seconds: 15 }],
  "switch" => [Measures::Overhead, { name: "switch" }],
  "fiber_switch" => [Measures::Overhead, { name: "fiber_switch", seconds: 15 }],
  "syscalls" => [Measures::Overhead, { name: "syscalls", seconds: 15 }],
  "parked" => [Measures::Overhead, { name: "1,000 parked threads", program: "compute", parked: 1000, lead_in: 0.06 }],
  "fast" => [Measures::Overhead, { name: "compute at 1 ms", program: "compute", interval_ms: 1, seconds: 15 }],
  "rdoc" => [Measures::Overhead, { name: "RDoc", program: "rdoc", seconds: 40 }],
  "rails" => [Measures::RailsOverhead],
  "falcon" => [Measures::FalconOverhead],
  "rails_with_memory" => [Measures::MemoryHooks, { program: "rails" }],
  "parse_with_memory" => [Measures::MemoryHooks, { program: "parse" }],
  "rails_memory" => [Measures::RailsMemory],
  "growth" => [Measures::Growth],
  "scaling" => [Measures::Scaling],
  "write" => [Measures::Write],
  "flush" => [Measures::Flush],
  "parked_fibers" => [Measures::ParkedFibers],
  "sample" => [Measures::Sample],
  "labels" => [Measures::Labels],
  "idle" => [Measures::Idle],
  "accuracy" => [Measures::Accuracy, { among: ["ours"] }],
  "fast_accuracy" => [Measures::Accuracy, { among: ["ours"], suffix: " at 1 ms", interval_ms: 1 }],
  "peer_accuracy" => [Measures::Accuracy, { among: Contenders::PEERS }]
}.freeze
