# frozen_string_literal: true

require_relative "profiled_request"

module Profiler
  # ActionController::Live runs an action on another thread, which a profile on demand must follow. A controller
  # includes Live after this module, so Live calls this method on that thread.
  module LiveActions
    def process(...)
      profiled = request&.get_header(ProfiledRequest::KEY)
      profiled ? profiled.follow { super } : super
    end
  end
  private_constant :LiveActions
end
