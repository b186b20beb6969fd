# frozen_string_literal: true

require "uri"
require_relative "loopback_server"
require_relative "uploaded_pprof"

# Pyroscope's /ingest with its default limits. It also refuses what the real server would drop or cut in silence.
class PyroscopeServer < LoopbackServer
  Upload = Struct.new(:service, :tags, :profile_types, :pprof, :query)
  # service_name, __name__, __type__, __unit__, __period_type__, __period_unit__, __profile_type__, __delta__ and
  # pyroscope_spy.
  OWN_LABELS = 9
  # These stay with the samples. Every other label is part of the series.
  SAMPLE_LABELS = { "span_id" => /\A\h{16}\z/, "trace_id" => /\A\h{32}\z/ }.freeze
  LABEL_NAME = /\A(?!__)[A-Za-z_][A-Za-z0-9_.]{0,1023}\z/

  def initialize(credentials: nil, tenant: nil, prefix: "", **listener)
    @authorization = credentials && "Basic #{[credentials].pack("m0")}"
    @tenant = tenant
    @prefix = prefix
    @stored = []
    super(**listener)
  end

  # The uploads that hold a profile type such as "wall:wall:nanoseconds:wall:nanoseconds", by its first part.
  def uploads_of(name) = uploads.select { |upload| upload.profile_types.first.start_with?("#{name}:") }

  private

  def accept(request)
    query = admit(request)
    service, tags = parse_name(query["name"].to_s)
    pprof = UploadedPprof.new(request.body)
    check_profile(pprof)
    pprof.samples.each { |sample| check_sample(sample, tags) }
    Upload.new(service, tags, profile_types(pprof), pprof, query).tap { |upload| store(upload) }
  rescue UploadedPprof::Invalid => e
    raise Refusal.new(422, e.message)
  end

  # Queries tell the profiles of a series apart by their time in milliseconds, and skip duplicates.
  def store(upload)
    label_sets = upload.pprof.samples.map { |sample| sample.labels.except(*SAMPLE_LABELS.keys) }.uniq
    series = upload.profile_types.product([upload.service], [upload.tags], label_sets)
    entries = series.product([upload.pprof.time_ns / 1_000_000])
    check(!@stored.intersect?(entries), 422, "a duplicate would be dropped")
    check((@stored.map(&:first) | series).size <= 5000, 429, "too many series")
    @stored.concat(entries)
  end

  def admit(request)
    path, query = request.target.split("?", 2)
    check(path == "#{@prefix}/ingest", 404, "no such path")
    check(request.headers["authorization"] == @authorization, 401, "wrong credentials")
    check(request.headers["x-scope-orgid"] == @tenant, 401, "wrong tenant")
    URI.decode_www_form(query.to_s).to_h.tap do |parameters|
      check(parameters["format"] == "pprof", 422, "the body would be read as folded text")
      check(!%w[rbspy scripting].include?(parameters["spyName"]), 422, "names would be prefixed with their files")
    end
  end

  def parse_name(name)
    match = %r{\A([A-Za-z0-9_.\-/]+)(?:\{([^{}\n]*)\})?\z}.match(name)
    check(match, 400, "bad name")
    pairs = match[2].to_s.split(",").map { |pair| pair.split("=", -1) }
    check(pairs.all? { |pair| pair.size == 2 } && pairs.to_h.size == pairs.size, 400, "bad tags")
    [match[1], pairs.to_h]
  end

  def check_profile(pprof)
    check(pprof.bytesize <= 2_000_000, 429, "larger than the burst limit")
    check(pprof.samples.size <= 16_000, 422, "too many samples")
    check(pprof.types.none? { |name, _| name.include?("-") }, 422, "a dash in a sample type")
    check(((pprof.time_ns.to_i / 1e9) - Time.now.to_f).between?(-3600, 600), 422, "outside the ingestion window")
  end

  def check_sample(sample, tags)
    labels = sample.labels.merge(tags)
    check(sample.stack.size <= 1000, 422, "the leaf end would be cut off")
    check(sample.amounts.values.any?(&:positive?), 422, "an all-zero sample would be dropped")
    check(labels.except(*SAMPLE_LABELS.keys).size + OWN_LABELS <= 30, 422, "too many labels")
    labels.each { |name, value| check_label(name, value) }
  end

  def check_label(name, value)
    check(LABEL_NAME.match?(name), 422, "bad label name #{name}")
    check(value.is_a?(String), 422, "the numeric label #{name} would be dropped")
    check(value.bytesize.between?(1, 2048) && SAMPLE_LABELS.fetch(name, //).match?(value), 422, "bad value for #{name}")
  end

  def profile_types(pprof)
    names = pprof.types.map(&:first)
    group = names.include?("wall") ? "wall" : names.filter_map { |name| group_of(name) }.fetch(0, names.last)
    pprof.types.map { |type| [group, *type, *pprof.period_type].join(":") }
  end

  def group_of(name)
    return "process_cpu" if name.include?("cpu")

    "memory" if name.match?(/alloc_|inuse_/)
  end
end
