# frozen_string_literal: true

# The top of a stack, in terms that all profilers share: the top frame's method, and the method, file and line of the
# nearest Ruby frame, which is the same frame unless the top one is a C method.
Leaf = Struct.new(:name, :ruby_name, :file, :line) do
  # Takes [name, file, line] for each frame, leaf first. A C method has no file.
  def self.of(frames)
    ruby_name, file, line = frames.find { |_, path| path && !["", "<cfunc>"].include?(path) }
    new(method_name(*frames.first&.first(2)), method_name(ruby_name, file), file, line.to_i)
  end

  # Blocks count as their method. Profilers differ in how they name templates and anonymous classes.
  def self.method_name(name = nil, file = nil)
    return File.basename(file) if file&.end_with?(".erb")

    name.to_s.sub(/(?<=.) \([^()]*\)\z/, "").gsub(/(?:block|rescue|ensure)(?: \(\d+ levels\))? in /, "")
        .sub(/\A#<.*>[#.]/, "")
  end

  def gc? = ["(garbage collection)", "(marking)", "(sweeping)"].include?(name)
  def ruby? = name == ruby_name
  def to_s = "#{name} (#{File.basename(file.to_s)}:#{line})"
end
