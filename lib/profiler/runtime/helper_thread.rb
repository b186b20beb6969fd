# frozen_string_literal: true

require_relative "../base/log"
require_relative "../base/native"

module Profiler
  # A thread of the profiler's own. It is left out of profiles, and it stays out of the program's way: joining it does
  # not hang, and it does not hide a deadlock.
  class HelperThread < Thread
    # Ruby may report a deadlock this much later than it would without the profiler.
    DEADLOCK_CHECK_SECONDS = 1.0

    # Keeps our own copy of `new`, because test suites stub Thread.new and a subclass would inherit the stub.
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

    # The real Thread#join, which returns nil if the thread is still alive.
    alias await join

    def join(_limit = nil) = self
    def value = nil

    # Sleeps until `rouse` is called or `seconds` have passed. Nil means no time limit. Call it only on this thread.
    def nap(seconds)
      deadline = Real.now + (seconds || Float::INFINITY)
      loop do
        @wakeup.park if program_deadlocked?
        left = deadline - Real.now
        break if @wakeup.wait(left.clamp(0, DEADLOCK_CHECK_SECONDS), seconds && left) || Real.now >= deadline
      end
    end

    # Any thread or trap handler may call this. If the thread is not in `nap`, its next `nap` returns at once.
    def rouse
      @wakeup.wake if alive?
    end

    # Whether all of the program's threads sleep for ever. Ruby reports a deadlock only if our threads then do so too.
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

    # A thread that waits in a method of Ractor or Ractor::Port does not count as deadlocked in Ruby's own check.
    def waits_for_ractor?(thread)
      return false if Ractor.count == 1

      top = Thread.instance_method(:backtrace_locations).bind_call(thread, 0, 1)&.first
      top&.path == "<internal:ractor>" || top&.label.to_s.start_with?("Ractor")
    end
  end
end
