# frozen_string_literal: true

# Requiring this file lets `profiler attach` profile the process and its forks. See docs/attach.md.

require_relative "../profiler"
return unless Profiler.available?

require_relative "attach/listener"

module Profiler
  Attach::Listener.install if Attach::Listener.wanted?(default: true)
end
