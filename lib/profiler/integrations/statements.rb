# frozen_string_literal: true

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

    MYSQL = /mysql|trilogy|maria/i
    # A quote or comment that is never closed takes the rest of the text.
    VALUE = /(?<![\w\x80-\xFF])(?:[benx]'[^']*+'?|\.?\d[\w.]*+(?:(?<=e)[+-]\d+)?|(?:true|false)\b)|'[^']*+'?/ni
    BLOCK_COMMENT = %r{/\*.*?(?:\*/|\z)}m
    STANDARD = /"[^"]*+"?|`[^`]*+`?|#{BLOCK_COMMENT}|--[^\n]*+|\$\d++|(?<!\w)\$(\w*+)\$.*?(?:\$\1\$|\z)|#{VALUE}/mn
    # Here double quotes hold a string, and not a name.
    IN_MYSQL = /`[^`]*+`?|#{BLOCK_COMMENT}|(?:--\s|\#)[^\n]*+|"[^"]*+"?|#{VALUE}/n
    # A server's settings decide whether a backslash escapes a quote, so where such a string ends cannot be known.
    ESCAPED_QUOTE = /\\['"]/
    ITEM = /-?\?++(?:::\w++)?|NULL|DEFAULT/
    LIST = /\( ?#{ITEM}(?: ?, ?#{ITEM})*+ ?(?:\)|,? ?\z)/
    ROWS = /\(\?\)(?: ?, ?\(\?\))++/

    def initialize
      @cache = {}
      @known = {}
      @minute = nil
    end

    def call(sql, adapter_name)
      statement = @cache[sql] || remember(sql, without_values(sql, MYSQL.match?(adapter_name.to_s)))
      @known.key?(statement) || admit?(statement) ? statement : OTHERS
    end

    private

    def remember(sql, statement)
      @cache.clear if @cache.size >= CACHED
      @cache[sql] = statement if sql.bytesize <= CACHED_BYTES
      statement
    end

    def admit?(statement)
      minute = Real.now.to_i / 60
      @known.clear unless minute == @minute
      @minute = minute
      @known.size < MOST_IN_A_MINUTE && (@known[statement] = true)
    end

    def without_values(sql, mysql)
      text = sql.byteslice(0, READ_BYTES).to_s.b
      text = "#{text[mysql ? /\A[^'"]*/ : /\A[^']*/]}'" if ESCAPED_QUOTE.match?(text)
      text = text.gsub(mysql ? IN_MYSQL : STANDARD) { |token| replacement(token, mysql) }
      -shorten(text.split.join(" ").squeeze("?").gsub(LIST, "(?)").gsub(ROWS, "(?)"))
    end

    def replacement(token, mysql)
      return token if token.start_with?("`") || (!mysql && token.start_with?('"'))

      token.start_with?("/*", "--", "#") ? " " : "?"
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
