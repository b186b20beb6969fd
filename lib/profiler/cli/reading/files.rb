# frozen_string_literal: true

require_relative "../../flight/record"
require_relative "../status"
require_relative "other_formats"
require_relative "time_range"

module Profiler
  class CLI
    # The profiles that a command line names: files, directories of them, and `-` for standard input.
    class Files
      STANDARD_INPUT = "-"
      PROFILE_NAME = /\A[^.].*\.(?:pb|pprof|prof)(?:\.gz)?\z/im
      # The directory exporter names a window's file after the time when the window began.
      WINDOW_NAME = /\Aprofiler-(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)\.\d+Z/

      # Decoding needs no GVL, so the next files are decoded while one is merged.
      READ_AHEAD = 3
      NAME_PARTS = 8

      def self.window?(path) = WINDOW_NAME.match?(File.basename(path).b)

      # Returns a name for each input, with as many parent directories as it takes to tell the inputs apart.
      def self.names(inputs)
        (1..NAME_PARTS).map { |parts| inputs.map { _1.name(parts) } }.find { _1.uniq == _1 } || inputs.map(&:to_s)
      end

      attr_reader :paths

      def initialize(operands, ranges, console)
        @operands = operands
        @ranges = ranges
        @console = console
        @paths = operands.flat_map { |operand| directory?(operand) ? list(operand) : [operand] }
      end

      def to_s = name(1)

      def name(parts)
        own = @operands.one? ? @operands.fetch(0).scrub.split("/").last(parts).join("/") : "#{paths.size} files"
        [own, *@ranges].join(" ")
      end

      # Yields each profile in the time ranges, with its path. If there are several files, a damaged one is
      # reported and skipped.
      def each(&)
        wanted = paths.select { |path| may_be_in_range?(path) }
        outcomes = read_all(wanted, &)
        return if outcomes.include?(:read)

        raise Error, outcomes.uniq == [:damaged] ? "no file could be read" : "no profile #{@ranges.join(" and ")}"
      end

      private

      def directory?(operand) = operand != STANDARD_INPUT && File.directory?(operand)

      def list(directory)
        names = Dir.children(directory, encoding: Encoding::UTF_8).select { |name| PROFILE_NAME.match?(name.b) }
        paths = names.sort.map { |name| File.join(directory, name) }
        paths += Flight::Record.paths(directory).select { |path| Flight::Record.dead?(path) }
        paths.any? ? paths : raise(Error, "#{directory}: no profiles in this directory (*.pb.gz, *.pb, *.pprof)")
      end

      def read_all(wanted)
        loads = wanted.first(READ_AHEAD).map { |path| start_loading(path) }
        wanted.each_with_index.map do |path, index|
          loads << start_loading(wanted.fetch(index + READ_AHEAD)) if index + READ_AHEAD < wanted.size
          count = " (#{index + 1} of #{wanted.size})" if wanted.size > 1
          read(path, loads.shift, "Reading #{File.basename(path)}#{count}") { |profile| yield profile, path }
        end
      end

      def start_loading(path)
        return if path == STANDARD_INPUT

        Thread.new do
          Thread.current.report_on_exception = false
          Flight::Record.path?(path) ? Flight::Record.load(path) : load_file(path)
        end
      end

      def load_file(path)
        Profile.load(path)
      rescue Profile::FormatError => e
        raise unless File.file?(path) && File.readable?(path)

        name = path.inspect[1..-2].to_s
        head = File.binread(path, OtherFormats::HEAD_BYTES).to_s
        raise Profile::FormatError, OtherFormats.explain(name, e.message.delete_prefix("#{name}: "), head)
      end

      def read(path, loading, progress)
        @console.progress(progress) do
          profile = loading ? loading.value : standard_input
          next :outside unless @ranges.all? { |range| range.window?(profile) }

          yield profile
          :read
        end
      rescue Profile::FormatError => e
        skip(path, e)
      end

      def standard_input
        bytes = $stdin.binmode.read(Native::Document::MAX_INPUT_BYTES + 1) || ""
        Profile.parse(bytes)
      rescue Profile::FormatError => e
        raise Profile::FormatError, OtherFormats.explain("standard input", e.message, bytes.to_s)
      end

      # A missing file that the user named is an error, unless it is a window, which its exporter may just have deleted.
      def skip(path, error)
        mistyped = @operands.include?(path) && !File.exist?(path) && !Files.window?(path)
        raise error if paths.one? || mistyped

        @console.say("skipped #{error.message}")
        :damaged
      end

      # A window's file is named for its start and written after its end, so most files can be ruled out
      # without opening them.
      def may_be_in_range?(path)
        start = WINDOW_NAME.match(File.basename(path).b) if @ranges.any?
        return true unless start

        from = Time.iso8601("#{start[1]}-#{start[2]}-#{start[3]}T#{start[4]}:#{start[5]}:#{start[6]}Z")
        written = File.mtime(path)
        written < from || @ranges.all? { |range| range.overlap?(from, written + 1) }
      rescue ArgumentError, SystemCallError
        true
      end
    end
  end
end
