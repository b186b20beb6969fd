# frozen_string_literal: true

module Profiler
  module RetainedHeap
    # The roots that only Ruby can name: globals, and the variables of threads and of the top-level object.
    # It calls core methods directly, so that none of the program's own run.
    module Roots
      GLOBAL = /\A\$[a-z_]\w*\z/i
      # Reading this one opens the next file in ARGV.
      UNREADABLE = "$FILENAME"
      INSTANCE_VARIABLES = %i[instance_variables instance_variable_get].map { Kernel.instance_method(_1) }.freeze
      FIBER_LOCALS = %i[keys []].map { Thread.instance_method(_1) }.freeze
      THREAD_VARIABLES = %i[thread_variables thread_variable_get].map { Thread.instance_method(_1) }.freeze

      class << self
        # Returns [name, object] pairs. They are sorted, so that an object with two names always gets the same one.
        def of(threads)
          main = variables(TOPLEVEL_BINDING.receiver, INSTANCE_VARIABLES, "main.%s")
          (globals + main + threads.flat_map { |thread| locals(thread) }).sort_by(&:first)
        end

        private

        def globals
          global_variables.map(&:name).select { |name| name.ascii_only? && GLOBAL.match?(name) && name != UNREADABLE }
                          .map { |name| [name, Native::RetainedHeap.global(name)] }
        end

        def locals(thread)
          variables(thread, FIBER_LOCALS, "Thread.current[:%s]") +
            variables(thread, THREAD_VARIABLES, "Thread.current.thread_variable_get(:%s)") +
            variables(thread, INSTANCE_VARIABLES, "Thread.current.%s")
        end

        # Names are interned, so that the same variable in several threads has one path.
        def variables(owner, readers, pattern)
          keys = readers.fetch(0).bind_call(owner)
          keys.map { |key| [-format(pattern, utf8(key.name)), readers.fetch(1).bind_call(owner, key)] }
        end

        def utf8(name)
          name.encode(Encoding::UTF_8, invalid: :replace, undef: :replace)
        rescue EncodingError
          name.dup.force_encoding(Encoding::UTF_8).scrub
        end
      end
    end
  end
end
