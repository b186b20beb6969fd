# frozen_string_literal: true

require_relative "../../profile/frame_name"
require_relative "../../report/file_keys"
require_relative "../../report/selection"

module Profiler
  module Formats
    class Html
      # Where a baseline's code is in the later profile: in another release folder or gem version, or lower in its file.
      class Moves
        def self.path_of(frame) = frame.file.empty? ? frame.library.to_s : frame.file

        def initialize(baseline, profile)
          old, new = [baseline, profile].map { |side| Report::Selection.of(side).frames }
          old_paths, new_paths = [old, new].map { |frames| frames.to_a.map { |frame| Moves.path_of(frame) }.uniq }
          @paths = same_files(old_paths.to_a, new_paths.to_a)
          @methods = moved_methods(first_lines(old.to_a) { |path| @paths.fetch(path) }, first_lines(new.to_a, &:itself))
        end

        # The path and line of a baseline's frame. A line moves as far as the nearest method that starts above it.
        def call(frame)
          path = @paths.fetch(Moves.path_of(frame))
          _, shift = @methods[path]&.bsearch { |first_line, _| first_line <= frame.line }
          [path, frame.line + shift.to_i]
        end

        private

        def same_files(old_paths, new_paths)
          keys = Report::FileKeys.new(old_paths, new_paths)
          by_key = new_paths.to_h { |path| [keys.after(path), path] }
          kept = new_paths.to_h { |path| [path, path] }
          old_paths.to_h { |path| [path, kept[path] || by_key.fetch(keys.before(path), path)] }
        end

        # For each file, the first line and the shift of the methods that both sides have, from the bottom up.
        def moved_methods(old, new)
          (old.keys & new.keys).group_by(&:last).transform_values do |methods|
            moves = methods.map { |method| [old.fetch(method), new.fetch(method) - old.fetch(method)] } # : Array[move]
            moves.sort.reverse
          end
        end

        # A block has a first line of its own.
        def first_lines(frames)
          frames.select { |frame| frame.first_line.positive? && FrameName.method_of(frame.name) == frame.name }
                .to_h { |frame| [[FrameName.stable(frame.name), yield(Moves.path_of(frame))], frame.first_line] }
        end
      end
    end
  end
end
