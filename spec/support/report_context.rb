# frozen_string_literal: true

require "zlib"
require_relative "command_line"

# Builds profiles with known contents, and reads their reports.
RSpec.shared_context "with built profiles" do
  include_context "with the command line"

  def gem_frame(name, gem) = "#{name} /usr/gems/#{gem}-1.0/lib/#{gem}.rb:7"
  def report(*arguments) = json_of("report", "p.pb.gz", *arguments)
  def text(*arguments) = output_of("report", "p.pb.gz", *arguments).squeeze(" ")
  def places(lines) = lines.map { |line| ["#{line[:file]}:#{line[:line]}", line[:value] / ms(1), line[:call]] }

  def record(name = "p.pb.gz", **options)
    write_profile(name, sample_types: %i[samples cpu wall requests queries], **options) do |builder|
      @builder = builder
      yield
    end
  end

  def spend(time, state, frames, thread: 1, **labels)
    own = { "thread id" => thread, "thread name" => thread == 1 ? "main" : "pool #{thread}", "state" => state }
    cpu = %w[running gc].include?(state) ? ms(time) : 0
    @builder.sample(frames, samples: time, cpu:, wall: ms(time), labels: own.merge(labels))
  end

  def count(frames = ["(request)"], requests: 0, queries: 0, **labels)
    @builder.sample(frames, samples: 0, requests:, queries:, labels:)
  end

  # The comment that a process records for a source file with these lines.
  def source_comment(path, lines)
    digests = lines.each_with_index.map { |line, at| "#{at + 1}:#{Zlib.crc32(line).to_s(16)}" }
    "#profiler file #{[Zlib.crc32(lines.join("\n")).to_s(16), *digests].join(",")} #{path}"
  end
end
