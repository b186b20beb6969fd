# frozen_string_literal: true

require_relative "log"
require_relative "native"

module Profiler
  # Every patch of a core method. None is in place until a session starts.
  module CoreHooks
    # Kernel#fork, Process.fork and IO.popen("-") all go through `_fork`. Process.daemon does not.
    module Forking
      def _fork
        super.tap { |pid| CoreHooks.run(:after_fork) if pid.zero? }
      end

      def daemon(...)
        CoreHooks.run(:before_daemon)
        super.tap { CoreHooks.run(:after_fork) }
      end
    end

    # Each of the next two is needed as a public and as a private method, so each is made anew for every use.
    # steep:ignore:start

    # An interval timer survives exec, and its signal would kill the new program. If exec fails, sampling goes on.
    def self.exec_patch
      Module.new do
        def exec(...)
          CoreHooks.run(:before_exec)
          Native.without_timer { super(...) }
        end
      end
    end

    # The timer has to be off before its signal gets another handler, or the default one, which ends the process.
    def self.trap_patch
      Module.new do
        def trap(*arguments, &)
          Native.give_up_signal if CoreHooks.prof?(arguments.first)
          super
        end
      end
    end

    # steep:ignore:end

    @callbacks = { after_fork: [], before_exec: [], before_daemon: [] }
    @installed = false

    class << self
      def after_fork(&block) = @callbacks.fetch(:after_fork) << block
      def before_exec(&block) = @callbacks.fetch(:before_exec) << block
      def before_daemon(&block) = @callbacks.fetch(:before_daemon) << block

      def install
        return if @installed

        Process.singleton_class.prepend(Forking, exec_patch)
        Signal.singleton_class.prepend(trap_patch)
        Kernel.singleton_class.prepend(exec_patch, trap_patch)
        Kernel.prepend(hide(exec_patch, :exec), hide(trap_patch, :trap))
        Signal.prepend(hide(trap_patch, :trap))
        @installed = true
      end

      def run(event)
        return unless Ractor.current == Ractor.main

        @callbacks.fetch(event).each do |callback|
          callback.call
        rescue StandardError => e
          Log.failure("#{event.to_s.tr("_", " ")}: #{e.message} (#{e.class})")
        end
      end

      def prof?(signal)
        return signal == Signal.list["PROF"] if signal.is_a?(Integer)

        %w[PROF SIGPROF].include?(signal.is_a?(Symbol) ? signal.name : String.try_convert(signal))
      end

      private

      def hide(patch, name) = patch.tap { patch.__send__(:private, name) }
    end
  end
  private_constant :CoreHooks
end
