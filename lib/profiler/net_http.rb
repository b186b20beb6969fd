# frozen_string_literal: true

require "net/http"
require_relative "../profiler"
return unless Profiler.available?

require_relative "integrations/calls"
require_relative "integrations/http_names"

module Profiler
  # Counts Net::HTTP's requests, and labels the time in each. It wraps the private method that `request` calls, because
  # other gems patch `request` with alias chains, which would recurse for ever with a prepended method.
  module NetHttpLabels
    private

    def transport_request(request, &block)
      Calls.around(Calls.name_of("an HTTP request") { HttpNames.of(self, request) }) { super(request, &block) }
    end

    # WebMock replaces Net::HTTP with a subclass, so we look for the class that defines the method.
    Net::HTTP.ancestors.reverse.find { |each| each.private_method_defined?(:transport_request, false) }&.prepend(self)
  end
  private_constant :NetHttpLabels
end
