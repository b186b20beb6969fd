# frozen_string_literal: true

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
    # SQL with values in it seldom repeats, so only a little is remembered.
    CACHED = 500
    CACHED_BYTES = 2048

    BYTE_ENCODINGS = [Encoding::UTF_8, Encoding::BINARY, Encoding::US_ASCII].freeze
    ITEM = /-?\?++(?:::\w++)?|NULL|DEFAULT/
    LIST = /\( ?#{ITEM}(?: ?, ?#{ITEM})*+ ?(?:\)|,? ?\z)/
    ROWS = /\(\?\)(?: ?, ?\(\?\))++/

    def initialize
      @caches = {}
      @known = {}
      @minute = nil
    end

    def call(sql, adapter_name)
      cache = @caches[adapter_name] ||= {}
      statement = cache[sql] || remember(cache, sql, without_values(sql, SqlDialect.of(adapter_name)))
      @known.key?(statement) || admit?(statement) ? statement : OTHERS
    end

    private

    def remember(cache, sql, statement)
      cache.clear if cache.size >= CACHED
      cache[sql] = statement if sql.bytesize <= CACHED_BYTES
      statement
    end

    def admit?(statement)
      minute = Real.now.to_i / 60
      @known.clear unless minute == @minute
      @minute = minute
      @known.size < MOST_IN_A_MINUTE && (@known[statement] = true)
    end

    def without_values(sql, dialects)
      text = sql.byteslice(0, READ_BYTES).to_s
      # In Shift JIS and its like, the second byte of a character can look like a backslash.
      unless BYTE_ENCODINGS.include?(text.encoding)
        text = text.encode(Encoding::UTF_8, invalid: :replace,
                                            undef: :replace)
      end
      text = SqlDialect.mask(text.b, dialects, whole: sql.bytesize <= READ_BYTES)
      -shorten(text.squeeze("?").gsub(LIST, "(?)").gsub(ROWS, "(?)"))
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
