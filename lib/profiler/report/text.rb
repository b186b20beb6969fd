# frozen_string_literal: true

require_relative "../profile/frame_name"

module Profiler
  module Report
    # Makes text fit a number of terminal columns.
    module Text
      WIDE = /[\u1100-\u115F\u2E80-\uA4CF\uAC00-\uD7A3\uF900-\uFAFF\uFF00-\uFF60\u{1F300}-\u{1FAFF}\u{20000}-\u{3FFFD}]/
      # The first directory of a path, or the outermost module of a name.
      QUALIFIER = %r{\A(?:…(?:/|::))?/?[^/:…]+(/|::)(?=.)}
      # The class in a method's name, after its modules have been removed.
      OWNER = /\A…::\w+([#.])/
      # A longer text is cut before it is split into words, which limits the work.
      LONGEST = 400

      class << self
        def width(text) = text.ascii_only? ? text.size : text.size + text.scan(WIDE).size

        # Removes parts until the text fits. First goes the location in a frame's name, which another column
        # shows. Then go the beginnings of paths and names, since their ends say the most. Then goes a method's
        # class, and last the middle.
        def shorten(text, columns)
          return text if width(text) <= columns

          bare = cut(text, LONGEST + columns).sub(FrameName::PLACE) { _1.start_with?(" (block") ? " (block)" : "" }
          words = bare.split(/(?<= )/)
          while width(words.join) > columns && (at = longest_qualified(words))
            words[at] = words.fetch(at).sub(QUALIFIER, '…\1')
          end
          short = words.join
          cut(width(short) > columns ? short.sub(OWNER, '…\1') : short, columns)
        end

        # Breaks only at spaces, so that a path or an option can still be copied.
        def wrap(text, columns)
          text.split(/ /).each_with_object([]) do |word, lines|
            last = lines.last
            last && width(last) + width(word) < columns ? lines[-1] = "#{last} #{word}" : lines << word
          end
        end

        private

        def longest_qualified(words)
          words.each_index.select { |at| QUALIFIER.match?(words.fetch(at)) }.max_by { |at| words.fetch(at).size }
        end

        def cut(text, columns)
          return text if width(text) <= columns

          kept = [columns, text.size].min.to_i
          kept -= 1 while kept > 1 && width(ends(text, kept)) > columns
          ends(text, kept)
        end

        def ends(text, size) = "#{text[0, size / 3]}…#{text[(text.size - size + (size / 3) + 1)..]}"
      end
    end
  end
end
