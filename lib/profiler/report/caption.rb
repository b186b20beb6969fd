# frozen_string_literal: true

require_relative "origin"

module Profiler
  module Report
    # How a frame is named and placed in a table.
    module Caption
      LOOKS = { app: :bold, native: :magenta, marker: :cyan }.freeze
      LIBRARY_ROOT = %r{(?:\A|(?<=\A<internal:))/.*/(?:gems|ruby/(?:\d+\.\d+\.\d+[^/]*|vendor_ruby))/}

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

        # The place of an entry in an Overview.
        def line(entry) = entry[:file] ? [path(entry[:file]), entry[:line].nonzero?].compact.join(":") : ""

        # Without the part that says only where the application, the gems or Ruby are installed.
        def path(file)
          return file.scrub.sub(LIBRARY_ROOT, "") unless Origin.of_path(file) == :app

          file.delete_prefix(String.new("#{Real::Dir.pwd}/", encoding: Encoding::UTF_8).scrub)
        rescue SystemCallError
          file
        end
      end
    end
  end
end
