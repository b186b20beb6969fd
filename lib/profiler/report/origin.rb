# frozen_string_literal: true

module Profiler
  module Report
    # Whose code a frame is. It goes by the shape of the path, since a profile may come from another machine.
    module Origin
      GEM_PATH = %r{/gems/[^/]+-\d[^/]*/|/bundler/gems/}
      STDLIB_PATH = %r{\A<internal:|/ruby/(?:\d+\.\d+\.\d+[^/]*|site_ruby|vendor_ruby)/|\A/usr/share/ruby(?:gems)?/}

      class << self
        # Returns :app, :gem, :stdlib, :c (a method written in C), :native (a machine frame) or :marker.
        def of(frame)
          return :native if frame.native?
          return of_path(frame.file) unless frame.file.empty?

          frame.name.start_with?("(") && frame.name.end_with?(")") ? :marker : :c
        end

        def of_path(path)
          case path.b
          when GEM_PATH then :gem
          when STDLIB_PATH then :stdlib
          else :app
          end
        end
      end
    end
  end
  private_constant :Report
end
