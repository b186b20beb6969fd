# frozen_string_literal: true

require_relative "profile_builder"

# The filters exist twice: in Ruby for the command line, and in JavaScript for the viewer. Both run these cases.
module FilterCases
  WEB = { "thread id" => 1, "thread name" => "web", "state" => "running", "tenant" => "acme" }.freeze
  JOB = { "thread id" => 2, "thread name" => "job", "state" => "waiting for cpu", "tenant" => "a=b", "try" => 3 }.freeze
  APP = "App#show app.rb:3"
  GEM = "Rack#call /bundle/gems/rack-3.1.0/lib/rack.rb:7"
  STDLIB = "Set#add /usr/lib/ruby/3.1.0/set.rb:9"
  NATIVE = { name: "deflate", library: "libz.so", address: 16 }.freeze

  # Frames, leaf first, with their milliseconds and labels. The times are powers of two, so a sum names its samples.
  SAMPLES = [
    [[APP, GEM], 1, WEB],
    [["String#gsub", GEM, APP], 2, WEB],
    [[NATIVE, "Zlib.deflate", GEM, APP], 4, WEB],
    [[NATIVE, "Zlib.deflate", APP, GEM], 8, WEB],
    [["(garbage collection)", "String#gsub", GEM, APP], 16, WEB.merge("state" => "gc")],
    [["Hash#[]=", STDLIB, GEM, APP], 32, JOB],
    [["Kernel#sleep", GEM], 64, JOB.merge("state" => "blocked", "tenant" => "acme")],
    [["Job#run job.rb:2", "Array#each", STDLIB], 128, JOB.except("tenant", "try")]
  ].freeze

  GC = { "(garbage collection)" => 16 }.freeze
  # Each filter, with the self time in milliseconds that it leaves to each method.
  ALL = {
    { thread: "web" } => { "App#show" => 1, "String#gsub" => 2, "deflate" => 12, **GC },
    { thread: "job", state: "blocked" } => { "Kernel#sleep" => 64 },
    { thread: "web", state: "blocked" } => {},
    { state: "waiting for cpu" } => { "Hash#[]=" => 32, "Job#run" => 128 },
    { label: "tenant=a=b" } => { "Hash#[]=" => 32 },
    { label: "try=3" } => { "Hash#[]=" => 32, "Kernel#sleep" => 64 },
    { label: %w[try=3 tenant=acme] } => { "Kernel#sleep" => 64 },
    { hide: %i[gem] } => { "App#show" => 7, "deflate" => 8, "Hash#[]=" => 32, "(hidden)" => 64, "Job#run" => 128,
                           **GC },
    { hide: %i[stdlib], thread: "job" } => { "Rack#call" => 32, "Kernel#sleep" => 64, "Job#run" => 128 },
    { hide: %i[native], thread: "web" } => { "App#show" => 1, "String#gsub" => 2, "Zlib.deflate" => 12, **GC },
    { hide: %i[gem stdlib native] } => { "App#show" => 39, "Zlib.deflate" => 8, "(hidden)" => 64, "Job#run" => 128,
                                         **GC }
  }.freeze

  def self.profile
    ProfileBuilder.build(sample_types: %i[wall]) do |builder|
      SAMPLES.each { |frames, milliseconds, labels| builder.sample(frames, wall: milliseconds * 1_000_000, labels:) }
    end
  end
end
