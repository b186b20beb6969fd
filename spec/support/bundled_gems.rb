# frozen_string_literal: true

# A program that a spec starts runs outside Bundler, where the newest installed version of a gem would win.
module BundledGems
  # Ruby code that activates the versions in the specs' own bundle.
  def self.activate(*names) = names.map { |name| "gem #{name.dump}, #{version(name).dump}\n" }.join

  def self.version(name) = Gem.loaded_specs.fetch(name).version.to_s
end
