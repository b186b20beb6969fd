# frozen_string_literal: true

# A stack like a framework's: 100 frames of different methods and blocks, whose environments are on the heap.
# One recursive method would hide most of what a sample costs.
module Layers
  50.times do |level|
    inner = level.zero? ? "work.call" : "layer#{level - 1}(work)"
    module_eval <<~RUBY, __FILE__, __LINE__ + 1
      # def self.layer1(work) = proc { layer0(work) }.call
      def self.layer#{level}(work) = proc { #{inner} }.call
    RUBY
  end

  def self.call(&work) = layer49(work)
end
