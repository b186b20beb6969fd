# frozen_string_literal: true

module Profiler
  module Report
    # Whose code a frame is. It goes by the shape of the path, since a profile may come from another machine.
    module Origin
      GEM_PATH = %r{/gems/[^/]+-\d[^/]*/|/bundler/gems/}
      STDLIB_PATH = %r{\A<internal:|/ruby/(?:\d+\.\d+\.\d+[^/]*|site_ruby|vendor_ruby)/|\A/usr/share/ruby(?:gems)?/}
      # The gem's name, less its version or Git revision, and the path within it.
      IN_GEM = %r{\A.*/(?:bundler/gems/([^/]+?)(?:-\h{7,})?|gems/([^/]+?)-\d+(?:\.[^/]*)?)/(.*)}m
      # Other profilers give a C method one of these as its file.
      NO_FILE = ["", "(unknown)", "<cfunc>"].freeze

      class << self
        # Returns :app, :gem, :stdlib, :c (a method written in C), :native (a machine frame) or :marker.
        def of(frame)
          return :native if frame.native?
          return of_path(frame.file) unless NO_FILE.include?(frame.file)

          frame.name.start_with?("(") && frame.name.end_with?(")") ? :marker : :c
        end

        def of_path(path)
          case path.b
          when GEM_PATH then :gem
          when STDLIB_PATH then :stdlib
          else :app
          end
        end

        def gem_name(path) = IN_GEM.match(path)&.then { |found| found[1] || found[2] }

        # What stays of a library's path when it is installed elsewhere or in another version. Nil for the application.
        def library_path(path)
          found = IN_GEM.match(path)
          return "gem #{found[1] || found[2]}/#{found[3]}" if found

          STDLIB_PATH.match(path)&.then { |root| "ruby #{root.post_match}" }
        end
      end
    end
  end
  private_constant :Report
end
