# frozen_string_literal: true

# Reads the paths of a retained heap, written as "STORE → Hash values → String".
module RetainedPaths
  def path_of(sample) = sample.frames.reverse.map(&:name).join(" → ")
  def samples_under(profile, path) = profile.samples.select { "#{path_of(_1)} → ".start_with?("#{path} → ") }
  def paths_under(profile, path) = samples_under(profile, path).map { path_of(_1) }.uniq
  def bytes_under(profile, path) = samples_under(profile, path).sum { _1.values[:retained_space] }
  def objects_under(profile, path) = samples_under(profile, path).sum { _1.values[:retained_objects] }
end
