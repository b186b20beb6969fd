# frozen_string_literal: true

module Profiler
  # With RUBY_BOX=1, each Ruby::Box has its own copy of the core classes' methods, and code sees those of the box that
  # it was compiled in. So we represent a box by a lambda that was compiled in it and can call any method.
  module Boxes
    OWN = ->(receiver, *call) { receiver.__send__(*call) }

    # Our own box comes first. The others include the box that Ruby copies when it makes a new one.
    def self.all
      box = Object.const_get(:Ruby).const_get(:Box, false) if defined?(::Ruby::Box) # steep:ignore UnknownConstant
      return [OWN] unless box.respond_to?(:enabled?) && box.enabled?

      others = ObjectSpace.each_object(box).to_a - [box.current]
      [OWN, *others.map { |other| other.eval("->(receiver, *call) { receiver.__send__(*call) }") }]
    end
  end
  private_constant :Boxes
end
