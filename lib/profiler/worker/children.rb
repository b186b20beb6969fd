# frozen_string_literal: true

require_relative "../profile/profile"

module Profiler
  class Worker
    # Passes the last windows of forked children to the ancestor that runs the worker, which exports them together once
    # a period. A child that lives for one job then neither waits for an upload nor leaves a file of its own.
    class Children
      # A backlog above this size is merged early. Merging this much takes a fraction of a second, so it
      # cannot delay exit.
      BACKLOG_BYTES = 256 * 1024

      # In a forked child, `inherited` is the Children of the parent's run.
      def initialize(inherited = nil)
        @inbox = inherited&.inbox
        @merge = nil
      end

      # Runs before a fork. A process whose ancestor has ended, or stopped its worker, collects for its own children.
      def prepare
        @inbox = Native::Inbox.new unless @inbox&.open?
      end

      def ancestor_collects? = @inbox&.then { |inbox| !inbox.own? && inbox.open? }

      # Runs in the child. Returns false if the ancestor cannot take the window. The live heap is left out, because it
      # ends with the process.
      def hand_over(window)
        source = Documents.of(window)
        header = Documents::Header.of(source)
        heap = [*Documents::Heaps::GAUGES, Documents::Peaks::TYPE]
        kept = header.with(types: header.types.reject { |name, _| heap.include?(name.to_sym) })
        copy = Documents::Copy.new(added_labels: { Labels::PID => Real.pid })
        @inbox&.post(copy.call(source, kept.new_document, columns: kept.names.map { header.names.index(_1) }).encode)
      end

      def backlog? = @inbox&.then { |inbox| inbox.own? && inbox.bytes > BACKLOG_BYTES }

      # Runs on the worker's thread, as does `take`. After `close`, children export their own windows.
      def collect(session, close: false)
        inbox = @inbox
        return unless inbox&.own?

        inbox.take(close).each do |bytes|
          window = Native::Document.decode(bytes)
          (@merge ||= merge_like(session)).add(window)
          window.discard
        end
      end

      # Returns one profile of the children that have ended since the last call, or nil. It starts at the earliest
      # start of their windows.
      def take(session, close:)
        collect(session, close:)
        document = @merge&.document or return
        header = Documents::Header.of(document)
        elapsed_ns = (Real.time.to_r * 1e9).to_i - header.start_ns
        span = [header.start_ns, elapsed_ns.clamp(header.duration_ns..)] # : [Integer, Integer]
        Documents.to_profile(document.describe(header.default_sample_type.to_s, header.period, span, header.comments))
      ensure
        @merge = nil
      end

      def close
        inbox = @inbox
        inbox.take(true) if inbox&.own?
      end

      protected

      attr_reader :inbox

      private

      # The merge starts with the sample types of the worker's own windows, because an older `go tool pprof` cannot read
      # files of different sample types together.
      def merge_like(session)
        Documents::Merge.new.tap { |merge| session.empty_profile&.then { merge.add(Documents.of(_1)) } }
      end
    end
  end
end
