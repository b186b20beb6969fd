# frozen_string_literal: true

require "objspace"
require_relative "../base/log"
require_relative "../base/native"
require_relative "core_hooks"

module Profiler
  # Saves the last profiles after every at_exit block, since Minitest and Sinatra run the whole program in one.
  #
  # Ruby runs those blocks last to first, and has no later hook at which threads still run. So if other blocks are
  # left when ours runs, a TracePoint waits for the final one to begin, and registers ours again. The list is empty at
  # that moment, so ours runs after that block and after any that it adds.
  module AtExit
    @tasks = {}
    @hooked = false
    @trace = nil
    @postponed_in = nil

    class << self
      # Runs the block at the end of the process, if `hook` has been called and `needed` returns true at that time.
      def task(needed, &work)
        @tasks[work] = needed
      end

      # Call this whenever a task becomes needed. That can happen in an at_exit block that runs after ours.
      def hook
        return if @hooked

        @hooked = true
        at_exit { on_exit }
      end

      # Whether this process has begun to exit, and the tasks are waiting for other blocks.
      def postponed? = @postponed_in == Real.pid

      private

      def on_exit
        @hooked = false
        @trace&.disable
        return if @tasks.values.none?(&:call)

        finish unless Log.contain("waiting for the other at_exit blocks") { final_block&.tap { postpone_until(_1) } }
      end

      def finish
        @tasks.to_a.reverse_each { |work, needed| work.call if needed.call }
      end

      def postpone_until(block)
        # One of the blocks may end the process with exit!, which would skip ours.
        CoreHooks.before_immediate_exit { finish if postponed? } unless @postponed_in
        @postponed_in = Real.pid
        # `on_exit` disables it later, because Ruby 3.1 reads freed memory if a targeted TracePoint disables itself.
        @trace = TracePoint.new(:b_call) { hook }.tap { |trace| trace.enable(target: block) }
      end

      # Returns the at_exit block that will run last. Methods and C functions are skipped: a TracePoint
      # cannot target them.
      def final_block
        return if Ractor.count > 1 # Other Ractors would change the GC's roots while they are listed.

        handlers = gc_roots.to_a.assoc("end_proc")&.last || [] # The Hash compares its keys by identity.
        handlers.grep(Proc).reverse.find { |block| RubyVM::InstructionSequence.of(block) }
      end

      # Ruby exposes its at_exit blocks only as GC roots. Listing the roots allocates, so the GC must be off meanwhile.
      def gc_roots
        was_disabled = GC.disable
        Native::MemoryHooks.unseen { ObjectSpace.reachable_objects_from_root }
      ensure
        GC.enable unless was_disabled
      end
    end
  end
  private_constant :AtExit
end
