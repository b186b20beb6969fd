# frozen_string_literal: true

require_relative "call_names"
require_relative "sql_dialect"

module Profiler
  # Turns SQL into a statement, which is the same text without values and comments. All runs of one query share it.
  class Statements
    OTHERS = "(other statements)"
    # This many statements of the greatest length fill half of a window's space for label text.
    MOST_IN_A_MINUTE = 2000
    LONGEST_BYTES = 1000
    # A bulk insert can be megabytes long, and its start is enough to identify it.
    READ_BYTES = 16_384
    BYTE_ENCODINGS = [Encoding::UTF_8, Encoding::BINARY, Encoding::US_ASCII].freeze
    ITEM = /-?\?++(?:::\w++)?|NULL|DEFAULT/
    LIST = /\( ?#{ITEM}(?: ?, ?#{ITEM})*+ ?(?:\)|,? ?\z)/
    ROWS = /\(\?\)(?: ?, ?\(\?\))++/

    def initialize
      @names = CallNames.new(most: MOST_IN_A_MINUTE, others: OTHERS)
    end

    def call(sql, adapter_name) = @names.of(adapter_name, sql) { without_values(sql, SqlDialect.of(adapter_name)) }

    private

    def without_values(sql, dialects)
      text = sql.byteslice(0, READ_BYTES).to_s
      # In encodings such as Shift JIS, the second byte of a character can look like a backslash.
      text = utf8(text) unless BYTE_ENCODINGS.include?(text.encoding)
      text = SqlDialect.mask(text.b, dialects, whole: sql.bytesize <= READ_BYTES)
      shorten(text.squeeze("?").gsub(LIST, "(?)").gsub(ROWS, "(?)"))
    end

    def utf8(text)
      text.encode(Encoding::UTF_8, invalid: :replace, undef: :replace)
    rescue Encoding::ConverterNotFoundError
      text.each_char.map { |character| character.ascii_only? ? character : "\uFFFD" }.join
    end

    # Cuts out the middle, because the end of a statement says more than its list of columns.
    def shorten(text)
      half = LONGEST_BYTES / 2
      text = "#{text[0, half]}...#{text[-half..]}" if text.size > LONGEST_BYTES
      String.new(text, encoding: Encoding::UTF_8).scrub("?")
    end
  end
  private_constant :Statements
end
