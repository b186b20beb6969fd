# frozen_string_literal: true

# A fiber scheduler that can only sleep and block. It switches by `resume` and `yield`, where the async gem transfers.
class SmallScheduler
  # Runs the block as a task on this thread, until no task sleeps.
  def self.run(&)
    Fiber.set_scheduler(new)
    Fiber.schedule(&)
  ensure
    Fiber.set_scheduler(nil)
  end

  def initialize
    @due = {}
    @blocked = []
  end

  def fiber(&) = Fiber.new(blocking: false, &).tap(&:resume)
  def kernel_sleep(seconds = nil) = block(nil, seconds)
  def unblock(_blocker, fiber) = @due[fiber] = 0
  def io_wait(*) = raise(NotImplementedError)
  def fiber_interrupt(*) = raise(NotImplementedError)

  # Nothing holds a fiber that sleeps for ever, so it is abandoned.
  def block(blocker, seconds) # rubocop:disable Naming/PredicateMethod -- Ruby names it
    @blocked << Fiber.current if blocker
    @due[Fiber.current] = now + seconds if seconds
    Fiber.yield
    true
  end

  def close
    until @due.empty?
      fiber, at = @due.min_by(&:last)
      sleep([at - now, 0].max)
      @due.delete(fiber)
      fiber.resume
    end
  end

  private

  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
end
