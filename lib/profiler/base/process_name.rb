# frozen_string_literal: true

module Profiler
  # Says what kind of program this is, such as "puma", "rspec" or "rails console".
  module ProcessName
    # Rails removes the command from ARGV, so we look for its file in the stack while the application boots.
    RAILS_COMMAND = %r{/rails/commands/(\w+)/\w+_command\.rb\z}n

    class << self
      def guess
        command = caller_locations.to_a.filter_map { |location| location.path.to_s.b[RAILS_COMMAND, 1] }.last
        command ? "rails #{command}" : program
      end

      private

      # A server may have put its status in $0 by now, as in "puma: cluster worker 0".
      def program
        title = $PROGRAM_NAME.b
        name = Real::File.basename(Real::File.file?(title) ? title : title[/\A[^\s:]*/n].to_s)
        # RUBYOPT loads us before `bundle exec` has loaded the program into its own process, so $0 is still "bundle".
        name = Real::File.basename(ARGV.fetch(1, name).b) if name == "bundle" && ARGV.first == "exec"
        name.empty? || name.start_with?("-") ? "ruby" : name.force_encoding(Encoding::UTF_8).scrub
      end
    end
  end
  private_constant :ProcessName
end
