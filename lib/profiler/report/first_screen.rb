# frozen_string_literal: true

module Profiler
  module Report
    # Chooses the sections that fit on one screen, and how many rows each gets. The other sections are
    # printed further down.
    class FirstScreen
      HEIGHT = 40
      # Each section also takes a blank line, its title and its column headings.
      LINES_AROUND_ROWS = 3
      LEAST_ROWS = 3
      LEAST_WEIGHT = 0.02

      # `sections` must be ranked. `taken` is the number of lines above them. The screen is taller if `brief`
      # asks for more rows.
      def initialize(sections, brief, taken:)
        @sections = sections
        @brief = brief
        @room = [HEIGHT * brief / Overview::BRIEF_ROWS, HEIGHT].max.to_i - taken
        @rows = {}
        sections.each { |section| admit(section) if @rows.empty? || section.weight >= LEAST_WEIGHT }
        (2 * brief).times { |round| @rows.each_key { |section| lengthen(section, round) } }
      end

      def lines(style) = @rows.map { |section, rows| with_rest(section, rows, style) }
      def overflow(style) = (@sections - @rows.keys).map { |section| with_rest(section, @brief, style) }

      private

      def admit(section)
        rows = [section.entries.size, LEAST_ROWS, @brief].min.to_i
        return if LINES_AROUND_ROWS + rows > @room

        @room -= LINES_AROUND_ROWS + rows
        @rows[section] = rows
      end

      # Only the first section can grow past `brief` rows.
      def lengthen(section, round)
        most = [section.entries.size, section == @rows.keys.first ? 2 * @brief : @brief].min.to_i
        return unless @room.positive? && @rows.fetch(section) == round && round < most

        @room -= 1
        @rows[section] += 1
      end

      def with_rest(section, rows, style)
        title, *table = section.lines(style, rows)
        ["#{title}#{style.note("   (-n shows more)") if rows < section.entries.size}", *table]
      end
    end
  end
end
