# frozen_string_literal: true

require "opentelemetry"
require_relative "../profiler"
return unless Profiler.available?

module Profiler
  # An OpenTelemetry span processor that labels samples with the ids of the innermost open span of their fiber.
  class SpanProcessor
    # Stored on the trace that a span made current. `outer` is the trace before it, and `base` the one before any span.
    Entry = Struct.new(:span, :outer, :base, :depth)
    # Spans that overlap for ever, or are never finished, must not pile up.
    DEPTH_LIMIT = 1024
    SUCCESS = 0 # OpenTelemetry::SDK::Trace::Export::SUCCESS
    # Grafana offers to go from a span to its profile if the span has this attribute.
    PROFILE_ID = "pyroscope.profile.id"
    private_constant :Entry, :DEPTH_LIMIT, :SUCCESS, :PROFILE_ID

    # trace_id: false leaves out the label "trace id", of which an older Pyroscope makes a series for each value.
    def initialize(trace_id: true)
      @trace_id = trace_id
    end

    def on_start(span, parent_context)
      span_id = span.context.span_id.unpack1("Q>") #: Integer
      # A span whose parent is remote or missing finds no root there, and so becomes the local root.
      root = OpenTelemetry::Trace.current_span(parent_context).instance_variable_get(:@profiler_root) ||
             start_root(span, span_id)
      span.instance_variable_set(:@profiler_root, root)
      leave_finished_spans
      enter(span, span_id, root)
    rescue StandardError => e
      Log.once(:span_processor, "could not label a span: #{e.class}: #{e.message}")
    end

    def on_finish(_span)
      leave_finished_spans
    rescue StandardError => e
      Log.once(:span_processor, "could not label a span: #{e.class}: #{e.message}")
    end

    def force_flush(**)
      SUCCESS
    end

    def shutdown(**)
      SUCCESS
    end

    private

    # The ids that the span hands down to its descendants.
    def start_root(span, span_id)
      span.set_attribute(PROFILE_ID, span.context.hex_span_id)
      [span_id, (span.context.hex_trace_id.force_encoding(Encoding::UTF_8).freeze if @trace_id)]
    end

    def enter(span, span_id, root)
      root_id, trace_id = root
      enclosing = current_entry
      if enclosing && enclosing.depth >= DEPTH_LIMIT
        Context.restore(enclosing.base)
        enclosing = nil
      end
      outer = Context.enter_trace(root_id, span_id, trace_id)
      base = enclosing ? enclosing.base : outer
      trace = Context.current_trace or return
      trace.instance_variable_set(:@span_entry, Entry.new(span, outer, base, enclosing ? enclosing.depth + 1 : 1))
      # A request or job can hold several root spans, as when Sidekiq and Active Job each start a trace.
      trace.endpoint = base.endpoint if base&.endpoint && !trace.endpoint
    end

    # Spans may finish out of order or on another fiber, so pop entries until the current span is still recording.
    def leave_finished_spans
      while (entry = current_entry) && !entry.span.recording?
        Context.restore(entry.outer)
      end
    end

    def current_entry
      Context.current_trace&.instance_variable_get(:@span_entry)
    end
  end
end
