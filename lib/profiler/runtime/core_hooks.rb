# frozen_string_literal: true

require_relative "../base/log"
require_relative "../base/native"
require_relative "boxes"

module Profiler
  # Every patch that the gem makes to a core method, and the callbacks that the patches run. Loading the gem patches
  # nothing: that waits until a session or the GC tracker starts.
  module CoreHooks
    # Each of these replaces the core method, which is kept as `<name>_without_profiler`. A prepended module would
    # recurse for ever once a library aliases the method, and in a Delegator, which copies Kernel's methods.
    # steep:ignore:start
    module Patches
      # Kernel#fork, Process.fork and IO.popen("-") all go through `_fork`. Process.daemon does not.
      def _fork
        CoreHooks.run(:before_fork)
        _fork_without_profiler.tap { |pid| CoreHooks.run(:after_fork) if pid.zero? }
      end

      def daemon(...)
        CoreHooks.run(:before_daemon)
        Native::Flight.without_records { daemon_without_profiler(...) }.tap { CoreHooks.run(:after_fork) }
      end

      # An interval timer survives exec, and its signal would kill the new program. If exec fails, sampling continues.
      def exec(...)
        CoreHooks.run(:before_exec)
        Native::Flight.without_records { Native.without_timer { exec_without_profiler(...) } }
      end

      def exit!(...)
        CoreHooks.run(:before_immediate_exit)
        Native::Flight.without_records { __send__(:"exit!_without_profiler", ...) }
      end

      # The fiber hook slows every fiber switch, so it is installed only once something needs it, such as a scheduler.
      def set_scheduler(scheduler) # rubocop:disable Naming/AccessorMethodName
        Native.follow_fibers if scheduler && Ractor.current == Ractor.main
        set_scheduler_without_profiler(scheduler)
      end

      # The timer must stop before the program replaces our SIGPROF handler. The default action would end the process.
      def trap(*arguments, &block)
        return trap_without_profiler(*arguments, &block) unless CoreHooks.prof?(arguments.first)

        Native.without_timer do
          Native.give_up_signal
          trap_without_profiler(*arguments, &block)
        end
      end
    end
    # steep:ignore:end

    # Prepended to Ractor's singleton class.
    module RactorPatch
      def new(...)
        CoreHooks.run(:before_ractor)
        super
      end
    end

    PATCHED = {
      Process.singleton_class => %i[_fork daemon exec], Signal => %i[trap], Signal.singleton_class => %i[trap],
      Kernel => %i[exec trap], Kernel.singleton_class => %i[exec trap], Fiber.singleton_class => %i[set_scheduler]
    }.freeze
    IMMEDIATE_EXITS = [Kernel, Kernel.singleton_class, Process.singleton_class].to_h { [_1, %i[exit!]] }.freeze

    @callbacks = { before_fork: [], after_fork: [], before_exec: [], before_daemon: [], before_immediate_exit: [],
                   before_ractor: [] }
    @installed = false

    class << self
      def before_fork(&block) = @callbacks.fetch(:before_fork) << block
      def after_fork(&block) = @callbacks.fetch(:after_fork) << block
      def before_exec(&block) = @callbacks.fetch(:before_exec) << block
      def before_daemon(&block) = @callbacks.fetch(:before_daemon) << block
      def before_ractor(&block) = @callbacks.fetch(:before_ractor) << block

      # The before_ractor callbacks run only after this call. Returns nil if Ractor.new was already patched.
      def patch_ractor_new
        Ractor.singleton_class.prepend(RactorPatch) unless Ractor.is_a?(RactorPatch)
      end

      # Few processes need a callback before exit!, so it is patched only when one is added.
      def before_immediate_exit(&block)
        @callbacks.fetch(:before_immediate_exit) << block
        patch_all(IMMEDIATE_EXITS)
      end

      def install
        return if @installed

        patch_all(PATCHED)
        @installed = true
      end

      def run(event)
        return unless Ractor.current == Ractor.main

        @callbacks.fetch(event).each { |callback| Log.contain(event.to_s.tr("_", " "), &callback) }
      end

      def prof?(signal)
        return signal == Signal.list["PROF"] if signal.is_a?(Integer)

        %w[PROF SIGPROF].include?(signal.is_a?(Symbol) ? signal.name : String.try_convert(signal))
      end

      private

      def patch_all(methods)
        Boxes.all.each { |box| methods.each { |owner, names| names.each { |name| patch(box, owner, name) } } }
      end

      # Safe if two threads race: one that reads the patch as `original` also finds `kept` defined, and returns.
      def patch(box, owner, name)
        original = own_method(box, owner, name)
        kept = :"#{name}_without_profiler"
        return if original.nil? || %i[method_defined? private_method_defined?].any? { box.call(owner, _1, kept, false) }
        # Skip a method that another box has redefined. Our patch calls the original of our own box,
        # and would bypass it.
        return if original.source_location && !box.equal?(Boxes::OWN)

        box.call(owner, :define_method, kept, original)
        box.call(owner, :define_method, name, Patches.instance_method(name))
        box.call(owner, :private, kept)
        box.call(owner, :private, name) unless owner.singleton_class?
      end

      # Returns the owner's own method, skipping those of prepended modules.
      def own_method(box, owner, name)
        prepended = box.call(owner, :ancestors).take_while { |ancestor| ancestor != owner }
        found = box.call(owner, :instance_method, name) # : UnboundMethod?
        found = box.call(found, :super_method) while found && prepended.include?(found.owner)
        found
      end
    end
  end
  private_constant :CoreHooks
end
