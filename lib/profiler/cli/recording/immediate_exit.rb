# frozen_string_literal: true

module Profiler
  # `exit!` skips at_exit, and is how many forking libraries end their children. Only `profiler run` patches it.
  module ImmediateExit
    class << self
      def before(&callback)
        @callback = callback
        Kernel.singleton_class.prepend(patch)
        Process.singleton_class.prepend(patch)
        Kernel.prepend(patch.tap { |hidden| hidden.__send__(:private, :exit!) })
      end

      def announce
        @callback.call if Ractor.current == Ractor.main
      end

      private

      def patch
        Module.new do
          def exit!(...)
            ImmediateExit.announce
            super
          end
        end
      end
    end
  end
  private_constant :ImmediateExit
end
