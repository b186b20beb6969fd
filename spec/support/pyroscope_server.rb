# frozen_string_literal: true

require "json"
require_relative "loopback_server"
require_relative "uploaded_pprof"

# Pyroscope's push API with its default limits. It also refuses what the real server would drop or cut in silence.
class PyroscopeServer < LoopbackServer
  Upload = Struct.new(:service, :tags, :profile_types, :pprof)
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

  def series = @stored.map(&:first).uniq

  private

  def accept(request)
    admit(request)
    labels, pprof = read_series(request.body)
    tags = labels.except("__name__", "__delta__", "service_name", "pyroscope_spy")
    check_profile(pprof)
    pprof.samples.each { |sample| check_sample(sample, tags) }
    types = pprof.types.map { |type| [labels.fetch("__name__"), *type, *pprof.period_type].join(":") }
    Upload.new(labels.fetch("service_name"), tags, types, pprof).tap { |upload| store(upload) }
  rescue UploadedPprof::Invalid, JSON::ParserError, KeyError, NoMatchingPatternError => e
    raise Refusal.new(400, e.message)
  end

  # Queries tell the profiles of a series apart by their time in milliseconds, and skip duplicates.
  def store(upload)
    label_sets = upload.pprof.samples.map { |sample| sample.labels.except(*SAMPLE_LABELS.keys) }.uniq
    series = upload.profile_types.product([upload.service], [upload.tags], label_sets)
    entries = series.product([upload.pprof.time_ns / 1_000_000])
    check(!@stored.intersect?(entries), 400, "a duplicate would be dropped")
    check((self.series | series).size <= 5000, 429, "too many series")
    @stored.concat(entries)
  end

  def admit(request)
    check(request.target == "#{@prefix}/push.v1.PusherService/Push", 404, "no such path")
    check(request.headers["authorization"] == @authorization, 401, "wrong credentials")
    check(request.headers["x-scope-orgid"] == @tenant, 401, "wrong tenant")
    check(request.headers["content-type"] == "application/json", 415, "no such codec")
  end

  def read_series(body)
    JSON.parse(body,
               symbolize_names: true) => { series: [{ labels:, samples: [{ ID: /\A[\h-]{36}\z/, rawProfile: raw }] }] }
    named = labels.to_h { |label| label.fetch_values(:name, :value) }
    check(named.size == labels.size, 400, "a repeated label")
    check(named["__name__"] != "memory" || named["__delta__"] == "false", 400, "it would be taken for a running total")
    [named, UploadedPprof.new(raw.unpack1("m0"))]
  end

  def check_profile(pprof)
    check(pprof.bytesize <= 2_000_000, 429, "larger than the burst limit")
    check(pprof.samples.size <= 16_000, 400, "too many samples")
    check(pprof.types.none? { |name, _| name.include?("-") }, 400, "a dash in a sample type")
    check(((pprof.time_ns.to_i / 1e9) - Time.now.to_f).between?(-3600, 600), 400, "outside the ingestion window")
  end

  def check_sample(sample, tags)
    labels = sample.labels.merge(tags)
    check(sample.stack.size <= 1000, 400, "the leaf end would be cut off")
    check(sample.amounts.values.any?(&:positive?), 400, "an all-zero sample would be dropped")
    check(labels.except(*SAMPLE_LABELS.keys).size + OWN_LABELS <= 30, 400, "too many labels")
    labels.each { |name, value| check_label(name, value) }
  end

  def check_label(name, value)
    check(LABEL_NAME.match?(name), 400, "bad label name #{name}")
    check(value.is_a?(String), 400, "the numeric label #{name} would be dropped")
    check(value.bytesize.between?(1, 2048) && SAMPLE_LABELS.fetch(name, //).match?(value), 400, "bad value for #{name}")
  end
end
