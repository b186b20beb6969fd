# frozen_string_literal: true

# Runs in as many different stacks as are wanted: each digit of a number picks the next method to call.
module Maze
  METHODS = 1000
  NAMES = Array.new(METHODS) { |index| :"turn#{index}" }.freeze

  NAMES.each do |name|
    module_eval <<~RUBY, __FILE__, __LINE__ + 1
      def self.#{name}(path, &work) = follow(path, &work) # def self.turn0(path, &work) = follow(path, &work)
    RUBY
  end

  def self.follow(path, &work) = path.zero? ? work.call : __send__(NAMES[path % METHODS], path / METHODS, &work)

  # Stays in each new stack until our profiler, which must be running, has a sample of it.
  def self.explore(stacks)
    (1..stacks).each do |path|
      follow(path) do
        samples = Profiler.stats[:samples]
        spin while Profiler.stats[:samples] == samples
      end
    end
  end

  def self.spin
    count = 0
    count += 1 while count < 2000
  end
end
