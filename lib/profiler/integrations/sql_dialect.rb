# frozen_string_literal: true

module Profiler
  # Masks the values in one database's SQL. It fails closed: only keywords, operators and names are kept, and where it
  # cannot parse further, one "?" replaces the rest of the text. It works on bytes.
  class SqlDialect
    # In masked text, UNKNOWN marks a token that the dialect does not know. UNCLOSED marks an
    # unterminated quote or comment.
    UNKNOWN = "\0"
    UNCLOSED = "\1"
    # This marks a backslash outside a string, which shows that the strings before it were misread.
    MISREAD = "\2"

    LETTER = /[\w\x80-\xFF]/n
    WORD_START = /(?<![\w$\x80-\xFF])/n
    # Most of a statement is plain words and operators. Matching whole runs of them is faster than one token at a time.
    PLAIN = /[ ,()=*<>]|\.(?!\d)|#{WORD_START}(?!(?i:true|false)\b)[A-Za-z_]\w*+(?!')/n
    PLAIN_NAME = /\A.[\w $\x80-\xFF-]*.\z/n
    LITERAL = /#{WORD_START}(?:\$?\.?\d[\w.]*+(?:(?<=e)[+-]\d+)?|(?:true|false)\b)/ni
    PREFIX = /(?:#{WORD_START}[benx])?/ni
    STRING = /'(?:[^']++|'')*+'/
    ESCAPED_STRING = /'(?:[^'\\]++|\\.|'')*+'/m
    DOUBLE_QUOTED = /"(?:[^"]++|"")*+"/
    ESCAPED_DOUBLE_QUOTED = /"(?:[^"\\]++|\\.|"")*+"/m
    BACKTICKED = /`(?:[^`]++|``)*+`/
    DOLLAR_TAG = /#{WORD_START}\$(?<tag>(?!\d)#{LETTER}*+)\$/n
    FLAT_COMMENT = %r{/\*.*?\*/}m
    NESTED_COMMENT = %r{(?<nested>/\*(?:[^*/]++|\*(?!/)|/(?!\*)|\g<nested>)*+\*/)}
    LINE_COMMENT = /--[^\n]*+/
    NEVER = /(?!)/

    # SQLite reads "text" as a string if no column has that name, so only its position can show that it is a name.
    NAME = /"[^"]*+"/
    QUALIFIED = /(?:#{NAME}\.)++#{NAME}?|\.#{NAME}/
    BY_PLACE = /#{QUALIFIED}|\b(?:(?<!DISTINCT\ )FROM|JOIN|UPDATE|TABLE|INDEX|AS)\ #{NAME}(?!\.)|
                \b(?:INSERT(?:\ OR\ \w+)?|REPLACE)\ INTO\ (?:#{NAME}|[\w.])++(?:\ ?\((?:#{NAME}|[\w,\ ])*+\))?|
                \bSET\ (?:#{NAME}\ ?=\ ?(?:\?|\w+),\ ?)*+#{NAME}/xi
    # In other databases "text" is always a name. But people write `email = "..."` by mistake, and failed queries are
    # counted too, so it is masked after a comparison.
    UNLESS_COMPARED = /#{QUALIFIED}|(?<![=<>]|[=<>] |LIKE )#{NAME}/i

    # `kept` matches the double-quoted names that are not masked.
    def initialize(string:, name:, comment:, kept:, simple_name: /"\w++"/, unknown: NEVER, opening: NEVER)
      @kept = /(#{kept})|#{NAME}/
      @token = %r{(?<plain>(?:#{PLAIN}|#{simple_name}(?!["`]|#{LETTER}))++)|
                  (?<unknown>#{unknown}.*)|(?<comment>#{comment})|(?<literal>#{LITERAL})|
                  (?:(?<string>#{string})|(?<name>#{name}))(?<joined>(?=#{LETTER}))?|
                  (?<unclosed>(?:['"`]|/\*|#{opening}).*)|(?<stray>[\\\x00-\x08\x0E-\x1F\x7F])}mnx
    end

    # Returns the masked text, which may contain UNKNOWN, UNCLOSED and MISREAD.
    def read(sql) = sql.gsub(@token) { replacement(Regexp.last_match) }

    def mask_quoted(text) = text.include?('"') ? text.gsub(@kept) { Regexp.last_match(1) || "?" } : text

    def self.mysql(single, double)
      # The server runs the SQL in a comment that begins with ! or +, so a string in it can hide the comment's end.
      new(string: /#{PREFIX}#{single}|#{double}/n, name: BACKTICKED, simple_name: /`\w++`/, kept: NEVER,
          comment: /#{FLAT_COMMENT}|(?:--(?![^\x00-\x20\x7F])|\#)[^\n]*+/,
          unknown: %r{/\*M?[!+](?:(?!\*/)[^'"`])*+['"`]|#{DOLLAR_TAG}}n)
    end

    def self.postgresql(string)
      # A string that continues on the next line follows the escape rules of its first part.
      escaped = /#{WORD_START}e#{ESCAPED_STRING}(?:(?:\s|--[^\r\n]*+)++#{ESCAPED_STRING})*+/ni
      new(string: /#{escaped}|#{PREFIX}#{string}|#{DOLLAR_TAG}.*?\$\k<tag>\$/mn, name: DOUBLE_QUOTED,
          comment: /#{NESTED_COMMENT}|--[^\r\n]*+/, kept: UNLESS_COMPARED,
          opening: /#{WORD_START}(?:\$#{LETTER}*+\$|e')/ni)
    end
    private_class_method :mysql, :postgresql

    # The dialects of each adapter. The first is for the server's default settings. The second, if any, is for the
    # setting that changes whether a backslash escapes a quote.
    BY_ADAPTER = {
      /mysql|trilogy|maria/i => [mysql(ESCAPED_STRING, ESCAPED_DOUBLE_QUOTED), mysql(STRING, DOUBLE_QUOTED)],
      /postg|cockroach|redshift/i => [postgresql(STRING), postgresql(ESCAPED_STRING)],
      /sqlite/i => [new(string: /#{PREFIX}#{STRING}/n, name: /#{DOUBLE_QUOTED}|#{BACKTICKED}|\[[^\]]*+\]/,
                        comment: /#{FLAT_COMMENT}|#{LINE_COMMENT}/, kept: BY_PLACE, opening: /\[/)],
      /sqlserver/i => [new(string: /#{PREFIX}#{STRING}/n, name: /#{DOUBLE_QUOTED}|\[(?:[^\]]++|\]\])*+\]/,
                           comment: /#{NESTED_COMMENT}|#{LINE_COMMENT}/, kept: BY_PLACE, opening: /\[/,
                           unknown: /--[^\r\n]*+\r(?!\n)/)],
      /oracle/i => [new(string: /#{WORD_START}n?q'(?:\[.*?\]|\(.*?\)|\{.*?\}|<.*?>|
                                                    (?<end>[^\[({<\x80-\xFF]).*?\k<end>)'|
                                 (?!n?q')#{PREFIX}#{STRING}/mnix,
                        name: DOUBLE_QUOTED, comment: /#{FLAT_COMMENT}|#{LINE_COMMENT}/, kept: UNLESS_COMPARED,
                        opening: /#{WORD_START}n?q'/ni)],
      # For any other database, we read up to the first token on which dialects differ.
      // => [new(string: /#{PREFIX}'(?:[^'\\]++|'')*+'/n, name: /"[^"\\]*+"|`[^`\\]*+`/, kept: QUALIFIED,
                 comment: %r{/\*(?:(?!/\*)[^'"`])*?\*/|--[ \t][^\r\n]*+(?=\r?\n|\z)},
                 unknown: %r{[\#\[]|//|--(?![ \t][^\r\n]*+(?:\r?\n|\z))|'''|"""|#{WORD_START}n?q'|#{DOLLAR_TAG}}ni)]
    }.freeze

    class << self
      def of(adapter_name) = BY_ADAPTER.find { |pattern, _| pattern.match?(adapter_name.to_s) }.to_a.last

      # `whole` is false for the start of a longer text, which may end inside a string.
      def mask(sql, dialects, whole:)
        usual = dialects.fetch(0)
        other = dialects[1]
        text = trusted(usual.read(sql), whole)
        if other && sql.include?("\\")
          second = other.read(sql)
          text = shared_start(text, trusted(second, whole)) unless broken?(second, whole)
        end
        usual.mask_quoted(text.split.join(" "))
      end

      private

      def broken?(text, whole) = text.include?(MISREAD) || (whole && text.include?(UNCLOSED))

      # In broken SQL, any string may have ended too early, so nothing after the first one is kept.
      def trusted(text, whole)
        stop = text.index(broken?(text, whole) ? /[?\0-\2]/ : /[\0-\2]/)
        stop ? "#{text[0, stop]}?" : text
      end

      def shared_start(one, other)
        return one if one == other

        "#{one[0, (0..one.size).find { |at| one.getbyte(at) != other.getbyte(at) }.to_i]}?"
      end
    end

    private

    # A word right after a closing quote is usually the rest of a value whose quote was not escaped, as in 'O'Brien'.
    def replacement(token)
      return token[0] if token[:plain]
      return "?#{UNKNOWN}" if token[:joined]
      return "?" if token[:string] || token[:literal]
      return PLAIN_NAME.match?(token[0]) ? token[0] : "?" if token[:name]
      return " " if token[:comment]
      return UNCLOSED if token[:unclosed]

      token[0] == "\\" ? MISREAD : UNKNOWN
    end
  end
  private_constant :SqlDialect
end
