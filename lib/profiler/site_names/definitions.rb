# frozen_string_literal: true

module Profiler
  module SiteNames
    # Every method with one of the given names, from one pass over the loaded modules.
    # It calls only Module's own reflection, since programs override `name` and the like.
    class Definitions
      Definition = Struct.new(:name, :path, :line)

      REFLECTION = %i[name instance_methods private_instance_methods instance_method singleton_class? singleton_class]
                   .to_h { |name| [name, Module.instance_method(name)] }.freeze

      def initialize(names)
        @found = names.to_h { |name| [name, []] }
        return if @found.empty?

        ObjectSpace.each_object(Module).to_a.each do |owner|
          next if ask(owner, :singleton_class?)

          name = ask(owner, :name) || (owner.is_a?(Class) ? "#<Class>" : "#<Module>")
          # The singleton first: a module function is mostly called on its module.
          collect(ask(owner, :singleton_class), "#{name}.")
          collect(owner, "#{name}#")
        end
      end

      # The definition that the line belongs to.
      def in_ruby(name, path, line)
        path && @found.fetch(name).select { |found| found.path == path && found.line <= line }.max_by(&:line)
      end

      def in_c(name) = @found.fetch(name).reject(&:path).map(&:name).uniq

      private

      def ask(owner, question, *arguments) = REFLECTION.fetch(question).bind_call(owner, *arguments)

      def collect(owner, prefix)
        (ask(owner, :instance_methods, false) + ask(owner, :private_instance_methods, false)).each do |name|
          definitions = @found[name] or next
          method = ask(owner, :instance_method, name)
          # A prepended module's method hides the owner's.
          method = method.super_method while method && !method.owner.equal?(owner)
          definitions << Definition.new("#{prefix}#{name}", *method.source_location&.first(2)) if method
        rescue NameError, EncodingError
          next
        end
      end
    end
  end
end
