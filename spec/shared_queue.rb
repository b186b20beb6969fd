# frozen_string_literal: true

require "digest"

# Lets the RSpec processes of bin/test share the work: a top-level group runs in the process that reaches it first.
module SharedQueue
  FOLDER = ENV.delete("PROFILER_SPEC_QUEUE")

  def self.claim(id)
    Dir.mkdir(File.join(FOLDER, Digest::SHA256.hexdigest(id)))
    true
  rescue Errno::EEXIST
    false
  end

  # RSpec calls this at the end of the run.
  def self.dump_summary(summary)
    passed = summary.example_count - summary.failure_count - summary.pending_count
    failed = summary.failure_count + summary.errors_outside_of_examples_count
    File.write(File.join(FOLDER, "#{Process.pid}.counts"), "#{passed} #{failed} #{summary.pending_count}")
  end

  def run(...)
    top_level? && !SharedQueue.claim(id) ? true : super
  end
end

RSpec::Core::ExampleGroup.singleton_class.prepend(SharedQueue)
RSpec.configure do |config|
  config.before(:suite) { config.reporter.register_listener(SharedQueue, :dump_summary) }
end
