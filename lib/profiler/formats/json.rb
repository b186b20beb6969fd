# frozen_string_literal: true

module Profiler
  module Formats
    # Writes JSON. The json gem cannot be loaded in a trap handler, and loading it ahead would fix its version before
    # the program's Bundler has chosen one.
    module Json
      ESCAPES = (0..0x1F).to_h { |code| [code.chr, format("\\u%04x", code)] }
                         .merge("\b" => "\\b", "\t" => "\\t", "\n" => "\\n", "\f" => "\\f", "\r" => "\\r",
                                '"' => '\\"', "\\" => "\\\\").freeze
      ESCAPED = /["\\\x00-\x1F]/

      class << self
        # Strings must be valid UTF-8, and floats finite.
        def generate(value)
          case value
          when Integer, Float, true, false then value.to_s
          when String, Symbol then quote(value.to_s)
          when Array then array(value)
          when Hash then "{#{value.map { |key, member| "#{quote(key.to_s)}:#{generate(member)}" }.join(",")}}"
          when nil then "null"
          else raise ArgumentError, "JSON cannot hold a #{value.class}"
          end
        end

        private

        # Nearly all of a large profile is columns of integers, which Ruby prints fastest as a whole.
        def array(values)
          return values.inspect.delete(" ") if values.all?(Integer)

          "[#{(values.all?(Array) ? rows(values) : values.map { generate(_1) }).join(",")}]"
        end

        # Samples share their stacks, so most rows have been printed before.
        def rows(values)
          printed = {} # : Hash[Array[untyped], String]
          printed.compare_by_identity
          values.map { |row| printed[row] ||= array(row) }
        end

        def quote(text) = "\"#{ESCAPED.match?(text) ? text.gsub(ESCAPED, ESCAPES) : text}\""
      end
    end
  end
end
