# frozen_string_literal: true

require_relative "../../../profiler"

module Profiler
  # What the RSpec and Minitest integrations share. Its checks follow RSpec's protocol for matchers.
  module Testing
    # Only in a suite that is being profiled, so that a profile which a test makes has just the labels that it set.
    def self.label(name, file, &)
      return yield unless Profiler.running?

      Profiler.with_labels({ Labels::TEST => name, Labels::TEST_FILE => file.delete_prefix("./") }, &)
    end
  end
  private_constant :Testing
end
