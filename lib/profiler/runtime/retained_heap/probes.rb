# frozen_string_literal: true

module Profiler
  module RetainedHeap
    # Objects with known contents, from which ext/profiler/retained/heap_layout.c confirms the VM's layout.
    module Probes
      KEY = :profiler_probe

      class << self
        def lend
          fiber = suspended_fiber
          yield [[five_locals, seven_locals], fiber, KEY]
        ensure
          fiber.resume if fiber&.alive?
        end

        private

        # The survey finds the count of locals by looking for the only field that is 5 in this method and 7 in the next.
        # The locals are assigned one at a time, so that no other field, such as the stack depth, should match too.
        def five_locals
          one = :one
          two = :two
          three = :three
          four = :four
          five = :five
          -> { [one, two, three, four, five] }
        end

        def seven_locals
          one = :one
          two = :two
          three = :three
          four = :four
          five = :five
          six = :six
          seven = :seven
          -> { [one, two, three, four, five, six, seven] }
        end

        def suspended_fiber
          Fiber.new(blocking: true) do
            Thread.current[KEY] = KEY
            Fiber[KEY] = KEY if Fiber.respond_to?(:[]=)
            Fiber.yield
          end.tap(&:resume)
        rescue FiberError, FrozenError
          nil # There is no memory for a stack, or the thread is frozen. The next walk tries again.
        end
      end
    end
  end
end
