# frozen_string_literal: true

module Profiler
  # With RUBY_BOX=1, each Ruby::Box has its own copy of the core classes' methods, and code sees those of the box that
  # it was compiled in. So a box is given here as a lambda, compiled in it, that calls any method.
  module Boxes
    OWN = ->(receiver, *call) { receiver.__send__(*call) }

    # Ours comes first. The others include the one from which Ruby copies a box that is made later.
    def self.all
      box = Object.const_get(:Ruby).const_get(:Box, false) if defined?(::Ruby::Box) # steep:ignore UnknownConstant
      return [OWN] unless box.respond_to?(:enabled?) && box.enabled?

      others = ObjectSpace.each_object(box).to_a - [box.current]
      [OWN, *others.map { |other| other.eval("->(receiver, *call) { receiver.__send__(*call) }") }]
    end
  end
  private_constant :Boxes
end
