# frozen_string_literal: true

require_relative "../base/log"
require_relative "../base/native"

module Profiler
  # A thread of the profiler's own. It is left out of profiles, and it stays out of the program's way: joining it does
  # not hang, and it does not hide a deadlock.
  class HelperThread < Thread
    # A deadlock is noticed this much later than without us.
    DEADLOCK_CHECK_SECONDS = 1.0

    # Test suites stub Thread.new, which a subclass would inherit.
    singleton_class.alias_method(:new, :new)

    def self.spawn(name)
      thread = new do
        own = Thread.current #: HelperThread
        # A thread inherits the interrupt mask of the one that made it, which could keep it from ending at exit.
        Thread.handle_interrupt(Object => :immediate) { yield own }
      rescue StandardError, NoMemoryError => e
        Log.failure("#{name} ended: #{e.message} (#{e.class})")
      end
      thread.name = name
      thread.thread_variable_set(:fork_safe, true)
      thread
    end

    def initialize
      @wakeup = Native::Wakeup.new
      @last_awake = Thread.main
      super
    end

    # The real join. Nil if the thread is still alive.
    alias await join

    def join(_limit = nil) = self
    def value = nil

    # On this thread. Sleeps until `rouse`, or for `seconds`, or (with nil) for good.
    def nap(seconds)
      deadline = Real.now + (seconds || Float::INFINITY)
      loop do
        @wakeup.park if program_deadlocked?
        left = deadline - Real.now
        break if @wakeup.wait(left.clamp(0, DEADLOCK_CHECK_SECONDS), seconds && left) || Real.now >= deadline
      end
    end

    # From any thread, or a trap handler. If the thread is not napping, its next nap ends at once.
    def rouse
      @wakeup.wake if alive?
    end

    # Ruby reports a deadlock only when every thread sleeps for ever, so then ours have to as well.
    def program_deadlocked?
      return false if Thread.ignore_deadlock || can_wake?(@last_awake)

      awake = Real::Thread.list.find { |thread| !thread.is_a?(HelperThread) && can_wake?(thread) }
      @last_awake = awake || Thread.main
      awake.nil? && Thread.main.alive?
    end

    private

    def can_wake?(thread)
      thread.alive? && (!sleeps_for_ever?(thread) || waits_for_ractor?(thread))
    end

    def sleeps_for_ever?(thread)
      Thread.instance_method(:to_s).bind_call(thread).b.end_with?(" sleep_forever>")
    rescue EncodingError
      false
    end

    # Ruby's deadlock check does not count such a thread. The wait is in a Ractor's method, or in a port's.
    def waits_for_ractor?(thread)
      return false if Ractor.count == 1

      top = Thread.instance_method(:backtrace_locations).bind_call(thread, 0, 1)&.first
      top&.path == "<internal:ractor>" || top&.label.to_s.start_with?("Ractor")
    end
  end
end
