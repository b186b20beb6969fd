# frozen_string_literal: true

require_relative "../../profiler"

module Profiler
  # An OpenTelemetry span processor that labels samples with the ids of the innermost open span of their fiber.
  class SpanProcessor
    # A span that began on this fiber, with the token that takes its ids off again.
    OpenSpan = Struct.new(:span, :token)
    # Copied fiber-local variables must not make two fibers share their spans.
    FiberSpans = Struct.new(:fiber, :open_spans)
    KEY = :__profiler_spans
    # Spans that are never finished must not pile up.
    DEPTH_LIMIT = 1024
    SUCCESS = 0 # OpenTelemetry::SDK::Trace::Export::SUCCESS
    private_constant :OpenSpan, :FiberSpans, :KEY, :DEPTH_LIMIT, :SUCCESS

    def on_start(span, parent_context)
      span_id = span.context.span_id.unpack1("Q>")
      # A remote parent, like no parent, never passed through here.
      root_id = OpenTelemetry::Trace.current_span(parent_context).instance_variable_get(:@profiler_root_id) || span_id
      span.instance_variable_set(:@profiler_root_id, root_id)
      spans = leave_finished_spans
      spans.delete_at(1) if spans.size >= DEPTH_LIMIT
      spans << OpenSpan.new(span, Context.enter_trace(root_id, span_id))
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

    # Spans may finish out of order, or on another fiber, so each is asked whether it still runs.
    def leave_finished_spans
      spans = open_spans
      while (innermost = spans.last) && !innermost.span.recording?
        Context.restore(innermost.token)
        spans.pop
      end
      spans
    end

    def open_spans
      stored = Thread.current[KEY]
      stored = Thread.current[KEY] = FiberSpans.new(Fiber.current, []) unless stored&.fiber == Fiber.current
      stored.open_spans
    end
  end
end
