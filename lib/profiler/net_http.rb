# frozen_string_literal: true

require "net/http"
require_relative "../profiler"
return unless Profiler.available?

require_relative "integrations/calls"
require_relative "integrations/http_names"

module Profiler
  # Counts Net::HTTP's requests, and labels the time in each. Other gems patch `request`, some with alias chains that
  # would call a prepended method for ever, so this wraps the private method below it.
  module NetHttpLabels
    private

    def transport_request(request, &block)
      Calls.around(Calls.counted? ? HttpNames.of(self, request) : nil) { super(request, &block) }
    end

    # WebMock puts a subclass in the place of Net::HTTP.
    Net::HTTP.ancestors.reverse.find { |each| each.private_method_defined?(:transport_request, false) }&.prepend(self)
  end
  private_constant :NetHttpLabels
end
