# frozen_string_literal: true

module Profiler
  module SiteNames
    # Every method with one of the given names, from one pass over the loaded modules.
    # It calls only Module's own reflection, since programs override `name` and the like.
    class Definitions
      Definition = Struct.new(:name, :path, :line)

      NAME = Module.instance_method(:name)
      IS_SINGLETON = Module.instance_method(:singleton_class?)
      SINGLETON = Module.instance_method(:singleton_class)
      VISIBLE_METHODS = Module.instance_method(:instance_methods)
      PRIVATE_METHODS = Module.instance_method(:private_instance_methods)
      METHOD = Module.instance_method(:instance_method)

      def initialize(names, turns)
        @found = names.to_h { |name| [name, []] }
        # Ruby lists its heap pages without a lock, and overruns that list if another Ractor adds one meanwhile.
        return if @found.empty? || Ractor.count > 1

        turns.each(ObjectSpace.each_object(Module).to_a) do |owner|
          next if IS_SINGLETON.bind_call(owner)

          # The singleton first: a module function is mostly called on its module.
          collect(SINGLETON.bind_call(owner), owner, ".")
          collect(owner, owner, "#")
        end
      end

      # The definition that the line belongs to.
      def in_ruby(name, path, line)
        path && @found.fetch(name).select { |found| found.path == path && found.line <= line }.max_by(&:line)
      end

      def in_c(name) = @found.fetch(name).reject(&:path).map(&:name).uniq

      private

      def name_of(owner) = NAME.bind_call(owner) || (owner.is_a?(Class) ? "#<Class>" : "#<Module>")

      def collect(holder, owner, separator)
        VISIBLE_METHODS.bind_call(holder, false).concat(PRIVATE_METHODS.bind_call(holder, false)).each do |name|
          definitions = @found[name] or next
          method = own_method(holder, name) or next
          path, line = method.source_location
          definitions << Definition.new("#{name_of(owner)}#{separator}#{name}", path, line)
        rescue NameError, EncodingError
          next
        end
      end

      # A prepended module's method hides the holder's.
      def own_method(holder, name)
        method = METHOD.bind_call(holder, name)
        method = method.super_method while method && !method.owner.equal?(holder)
        method
      end
    end
  end
end
