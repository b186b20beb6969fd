# frozen_string_literal: true

require "json"
require_relative "loopback_server"
require_relative "uploaded_pprof"

# The Datadog Agent's profile intake. The real one checks nothing; this one demands what official clients send.
class DatadogAgent < LoopbackServer
  Upload = Struct.new(:event, :tags, :pprof, :headers, :libraries, :metrics)
  TYPES = {
    "cpu-time" => "nanoseconds", "wall-time" => "nanoseconds", "timeline" => "nanoseconds", "cpu-samples" => "count",
    "alloc-samples" => "count", "alloc-size" => "bytes", "heap-live-samples" => "count", "heap-live-size" => "bytes"
  }.freeze
  TAGS = %w[service host language runtime runtime_engine runtime_platform runtime_version runtime-id process_id
            profiler_version profile_seq].freeze
  STATES = [nil, "had cpu", "waiting for gvl", "sleeping", "waiting", "blocked", "network", "unknown"].freeze
  LABEL_TYPES = {
    "thread id" => String, "thread name" => String, "trace endpoint" => String, "allocation class" => String,
    "span id" => Integer, "local root span id" => Integer, "end_timestamp_ns" => Integer
  }.freeze
  TIME = /\A\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z\z/

  private

  def accept(request)
    check_headers(request)
    parts = parts(request)
    event = read_event(parts.delete("event"), parts.keys)
    pprof = UploadedPprof.new(parts.fetch("profile.pprof").fetch(:body))
    check_profile(pprof)
    Upload.new(event, read_tags(event["tags_profiler"]), pprof, request.headers, libraries(parts), metrics(parts))
  rescue UploadedPprof::Invalid, KeyError, JSON::ParserError, Zlib::Error => e
    raise Refusal.new(400, e.message)
  end

  def check_headers(request)
    check(request.target == "/profiling/v1/input", 404, "no such path")
    check(%w[dd-evp-origin dd-evp-origin-version].all? { |name| request.headers[name] }, 400, "no origin")
    check(!request.headers.key?("dd-api-key"), 400, "the Agent adds the key")
    check(request.headers.fetch("datadog-entity-id", "in-1").match?(/\A(ci-\S+|in-\d+)\z/), 400, "bad entity id")
  end

  def parts(request)
    boundary = request.headers["content-type"].to_s[%r{\Amultipart/form-data; boundary=(.+)\z}, 1]
    check(boundary && request.body.end_with?("--#{boundary}--\r\n"), 400, "not multipart")
    request.body.split("--#{boundary}")[1..-2].to_h do |part|
      head, body = part.delete_suffix("\r\n").split("\r\n\r\n", 2)
      [head[/ name="(.*?)"/, 1], { filename: head[/filename="(.*?)"/, 1], type: head[/Content-Type: (\S+)/, 1], body: }]
    end
  end

  def read_event(part, attachments)
    check(part&.values_at(:filename, :type) == ["event.json", "application/json"], 400, "no event.json")
    JSON.parse(part[:body]).tap do |event|
      check(event.values_at("version", "family", "attachments") == ["4", "ruby", attachments], 400, "bad event")
      check(event.values_at("start", "end").all?(TIME) && event["start"] <= event["end"], 400, "bad times")
      check(event["info"].keys == %w[platform runtime application profiler], 400, "bad info")
      check(event.fetch("endpoint_counts").to_h.values.all?(Integer), 400, "bad endpoint counts")
    end
  end

  def attached_json(parts, name) = JSON.parse(Zlib.gunzip(parts.fetch(name).fetch(:body)))

  def libraries(parts)
    attached_json(parts, "code-provenance.json").fetch("v1").each do |library|
      check(library.keys == %w[kind name version paths] && library["paths"].all?(%r{\A/.}), 400, "bad #{library}")
      check(["standard library", "library"].include?(library["kind"]), 400, "unknown kind of library")
    end
  end

  def metrics(parts)
    attached_json(parts, "metrics.json").to_h.tap { check(_1.values.all?(Numeric), 400, "bad metrics") }
  end

  def read_tags(text)
    tags = text.split(",", -1)
    check(tags.all?(/\A[^:\n]+:[^\n]*[^:\n]\z/) && tags.all? { |tag| tag.size <= 200 }, 400, "bad tag in #{text}")
    tags.to_h { |tag| tag.split(":", 2) }.tap do |found|
      check(found.size == tags.size && (TAGS - found.keys).empty?, 400, "missing or repeated tags")
    end
  end

  def check_blocked(sample)
    locked = sample.stack.first.to_s.match?(/lock|synchronize|enter|join|value/)
    check(sample.labels["state"] != "blocked" || locked, 400, "#{sample.stack.first} is no wait for a lock")
  end

  def check_profile(pprof)
    check(pprof.types.all? { |name, unit| TYPES[name] == unit }, 400, "unknown sample type in #{pprof.types}")
    check(pprof.period.nil?, 400, "a period")
    pprof.samples.each { |sample| check_blocked(sample) }
    pprof.samples.map(&:labels).each do |labels|
      check(STATES.include?(labels["state"]), 400, "unknown state #{labels["state"]}")
      check(labels.all? { |name, value| value.is_a?(LABEL_TYPES.fetch(name, Object)) }, 400, "bad type in #{labels}")
    end
  end
end
