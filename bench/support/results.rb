# frozen_string_literal: true

require "fileutils"
require "json"
require_relative "contenders"

# The figures of one Ruby, by name and then by contender, and notes on what could not be measured.
class Results
  attr_reader :ruby, :figures, :notes

  # One for each Ruby. A figure in a later file replaces that of an earlier one.
  def self.load(paths)
    paths.map { |path| JSON.load_file(path) }.group_by { |file| file["ruby"] }.map do |ruby, files|
      files.each_with_object(new(ruby)) { |file, results| results.absorb(file) }
    end
  end

  def initialize(ruby)
    @ruby = ruby
    @figures = {}
    @notes = []
  end

  def add(name, contender, **figure) = (@figures[name] ||= {})[contender] = figure
  def [](name, contender = "ours") = @figures.dig(name, contender)
  def contenders = Contenders::NAMES & @figures.values.flat_map(&:keys)

  def absorb(file)
    @notes |= file["notes"]
    file["figures"].each do |name, figures|
      figures.each do |contender, figure|
        add(name, contender, **JSON.parse(JSON.generate(figure), symbolize_names: true))
      end
    end
  end

  def save(path)
    FileUtils.mkdir_p(File.dirname(path))
    File.write(path, JSON.generate({ ruby:, notes:, figures: }))
  end
end
