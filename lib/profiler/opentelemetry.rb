# frozen_string_literal: true

require "opentelemetry"
require_relative "../profiler"

module Profiler
  # An OpenTelemetry span processor that labels samples with the ids of the innermost open span of their fiber.
  class SpanProcessor
    # Stored on the trace that a span made current. `outer` is the trace before it, and `base` the one before any span.
    Entry = Struct.new(:span, :outer, :base, :depth)
    # Spans that overlap for ever, or are never finished, must not pile up.
    DEPTH_LIMIT = 1024
    SUCCESS = 0 # OpenTelemetry::SDK::Trace::Export::SUCCESS
    private_constant :Entry, :DEPTH_LIMIT, :SUCCESS

    def on_start(span, parent_context)
      span_id = span.context.span_id.unpack1("Q>") #: Integer
      # A span whose parent is remote or missing finds no root id there, and so becomes the local root.
      root_id = OpenTelemetry::Trace.current_span(parent_context).instance_variable_get(:@profiler_root_id) || span_id
      span.instance_variable_set(:@profiler_root_id, root_id)
      leave_finished_spans
      enter(span, root_id, span_id)
    rescue StandardError => e
      Log.once(:span_processor, "could not label a span: #{e.class}: #{e.message}")
    end

    def on_finish(_span)
      leave_finished_spans
    rescue StandardError => e
      Log.once(:span_processor, "could not label a span: #{e.class}: #{e.message}")
    end

    def force_flush(**) = SUCCESS

    def shutdown(**) = SUCCESS

    private

    def enter(span, root_id, span_id)
      enclosing = current_entry
      if enclosing && enclosing.depth >= DEPTH_LIMIT
        Context.restore(enclosing.base)
        enclosing = nil
      end
      outer = Context.enter_trace(root_id, span_id)
      entry = Entry.new(span, outer, enclosing ? enclosing.base : outer, enclosing ? enclosing.depth + 1 : 1)
      Context.current_trace&.instance_variable_set(:@span_entry, entry)
    end

    # Spans may finish out of order or on another fiber, so pop entries until the current span is still recording.
    def leave_finished_spans
      while (entry = current_entry) && !entry.span.recording?
        Context.restore(entry.outer)
      end
    end

    def current_entry = Context.current_trace&.instance_variable_get(:@span_entry)
  end
end
