# frozen_string_literal: true

require_relative "origin"

module Profiler
  module Report
    # Formats a frame's name and location for a table.
    module Caption
      LOOKS = { app: :bold, native: :magenta, marker: :cyan }.freeze
      LIBRARY_ROOT = %r{(?:\A|(?<=\A<internal:))/.*/(?:gems|ruby/(?:\d+\.\d+\.\d+[^/]*|vendor_ruby))/}
      TEMPLATE = /\.(?:erb|haml|slim|builder|jbuilder|rabl|arb)\z/

      class << self
        def name(frame)
          origin = Origin.of(frame)
          [origin == :native ? "#{frame.name} [native]" : frame.name, LOOKS[origin]]
        end

        def place(frame, line)
          return [Real::File.basename(frame.library.to_s.delete("\0")), :dim] if frame.file.empty?

          [line.positive? ? "#{path(frame.file)}:#{line}" : path(frame.file), :dim]
        end

        def fields(frame) = { name: frame&.name, file: frame&.file, line: frame&.line }

        # Ruby names a template, or other code evaluated from a file, after that file. The location
        # already shows that name.
        def method_name(entry)
          return entry[:name] unless entry[:file].end_with?(FrameName.method_of(entry[:name]))

          TEMPLATE.match?(entry[:file]) ? "(template)" : "(top level)"
        end

        # Returns "file:line" for an entry in an Overview.
        def line(entry) = entry[:file] ? [path(entry[:file]), entry[:line].nonzero?].compact.join(":") : ""

        # Returns the path without the directory where the application, the gems or Ruby are installed.
        def path(file)
          inside = file.scrub.delete_prefix(String.new("#{Real::Dir.pwd}/", encoding: Encoding::UTF_8).scrub)
          return inside if Origin.of_path("/#{inside}") == :app && !inside.start_with?("<")

          file.scrub.sub(LIBRARY_ROOT, "")
        rescue SystemCallError
          file
        end
      end
    end
  end
end
