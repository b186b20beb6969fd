# frozen_string_literal: true

# Profiles with known contents for the specs of the exporters.
module ExportedProfiles
  ALL_TYPES = %i[samples cpu wall alloc_objects alloc_space inuse_objects inuse_space rss_growth].freeze
  THREAD = { "thread id" => 7, "thread name" => "puma 1" }.freeze
  TRACE = { "local root span id" => (2**64) - 2, "span id" => 5, "trace endpoint" => "GET /a,b{c}=d\ne" }.freeze

  def recent_profile(**options, &) = ProfileBuilder.build(started_at: Time.at(Time.now.to_i, 5, :nsec), **options, &)

  def full_profile
    recent_profile(sample_types: ALL_TYPES) do |builder|
      builder.sample(["App#sum app.rb:3"], cpu: 30, wall: 30, labels: { **THREAD, **TRACE, "state" => "running" })
      builder.sample(["Kernel#sleep"], wall: 500, labels: { **THREAD, "state" => "blocked", "shard" => 12 })
      builder.sample(["(garbage collection)"], cpu: 4, wall: 4, labels: { **THREAD, "state" => "gc" })
      builder.sample(["App#make app.rb:9"], samples: 0, alloc_objects: 100, inuse_objects: 10, inuse_space: 400,
                                            alloc_space: 4000, rss_growth: 4096,
                                            labels: { **THREAD, "allocation class" => "String" })
    end
  end
end
