# frozen_string_literal: true

require_relative "call_names"
require_relative "sql_dialect"

module Profiler
  # Turns SQL into a statement: the same text without values and comments, which all runs of one query share.
  class Statements
    OTHERS = "(other statements)"
    # With their greatest length, these fill half of a window's room for label text.
    MOST_IN_A_MINUTE = 2000
    LONGEST_BYTES = 1000
    # A bulk insert can have megabytes, and its start says what it is.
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
      # In Shift JIS and its like, the second byte of a character can look like a backslash.
      unless BYTE_ENCODINGS.include?(text.encoding)
        text = text.encode(Encoding::UTF_8, invalid: :replace,
                                            undef: :replace)
      end
      text = SqlDialect.mask(text.b, dialects, whole: sql.bytesize <= READ_BYTES)
      shorten(text.squeeze("?").gsub(LIST, "(?)").gsub(ROWS, "(?)"))
    end

    # The end of a statement says more than its list of columns.
    def shorten(text)
      half = LONGEST_BYTES / 2
      text = "#{text[0, half]}...#{text[-half..]}" if text.size > LONGEST_BYTES
      String.new(text, encoding: Encoding::UTF_8).scrub("?")
    end
  end
  private_constant :Statements
end
