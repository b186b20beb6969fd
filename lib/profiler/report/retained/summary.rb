# frozen_string_literal: true

require_relative "../metric"
require_relative "../topics/retention"

module Profiler
  module Report
    module Retained
      # The text report of a retained heap. Tables of methods and threads would say nothing about it.
      class Summary
        # Returns true if this report applies. A report that is split by a label uses the ordinary tables instead.
        def self.serves?(profile, by)
          return false unless Retained.only?(profile)
          raise Error, "a retained heap is split by path, and not by #{by}" if %w[gem file thread].include?(by.to_s)

          by.nil?
        end

        def initialize(overview)
          @profile = overview.all.profile
          @topic = Topics::Retention.new(overview)
          @tree = @topic.tree
          @walks = @topic.walks
        end

        def render(style)
          top = [headline(style)] + [@walks.caveat].compact.flat_map { |text| style.paragraph(text, :yellow) }
          Table.join([top, table.lines(Topics::Retention::TITLE, style) || ["No paths."], style.paragraph(code, :dim)])
        end

        private

        def headline(style)
          pids = @walks.pids
          pause = "paused for #{Units.duration(@profile.duration_ns)}"
          extent = pids.one? ? "process #{pids.first}, #{pause}" : "the sum of #{pids.size} processes"
          total = "Retained #{Units.bytes(@tree[SPACE])} in #{Units.plural(@tree[OBJECTS], "object")}"
          "#{style.heading(total)}   #{style.note(extent) if pids.any?}".rstrip
        end

        def table
          metric = Metric.new(SPACE, "bytes")
          PathTable.new(["Size", "of #{Units.bytes(@tree[SPACE])}", "Objects"], @topic.holders) do |node|
            [*Table.measure(metric, node[SPACE], @tree[SPACE]), Units.count(node[OBJECTS])]
          end
        end

        def code
          "Loaded code takes #{Units.bytes(@topic.code[SPACE])} of that, in classes and literals. " \
            "Compiled code and the VM's tables take another #{Units.bytes(@walks.code_bytes)}."
        end
      end
    end
  end
end
