# frozen_string_literal: true

require_relative "definitions"
require_relative "turns"

module Profiler
  module SiteNames
    # Guesses the methods of some sites, from the loaded modules and the sites' source lines.
    class Search
      # Where a frame is, beside its caller. Only one on its caller's line can be a C method.
      OWN_LINE = 0
      LEAF_ON_CALLERS_LINE = 2
      # Of C methods with one name, the ones that a thread most likely waits in, or has called on its way there.
      # Any other that could be in several classes goes without a class.
      WAITING_OWNERS = %w[
        Kernel# Thread::Queue# Thread# Thread::Mutex# Thread::ConditionVariable# IO# IO. Process.
      ].freeze
      CALLING_OWNERS = %w[Kernel# Class# Thread::Mutex#].freeze

      def initialize(sites)
        @sites = sites
        @turns = Turns.new
        @names = sites.map { |site| site[0] }.uniq.to_h { |label| [label, method_name(label)] }
        @definitions = Definitions.new(@names.values.compact, @turns)
        @sources = {}
      end

      def guesses
        found = {} #: Hash[site, guess]
        @turns.each(@sites) { |site| found[site] = guess(site) }
        found
      end

      private

      def method_name(label)
        name = label.to_s.b.sub(/\A(?:(?:block|rescue|ensure)(?: \(\d+ levels\))? in )+/, "")
        name.force_encoding(label.to_s.encoding)
        name.to_sym if name.valid_encoding? && !name.match?(/\A<.+>\z/)
      end

      def guess(site)
        label, path, file, line, place = site
        name = @names[label]
        return [label, file, 0] unless name

        in_ruby = @definitions.in_ruby(name, path, line)
        may_be_c = path.nil? || (in_ruby ? place == LEAF_ON_CALLERS_LINE : place != OWN_LINE)
        in_c = pick(@definitions.in_c(name), name, site) if may_be_c && label == name.name
        return [in_c, nil, 0] if in_c

        in_ruby ? [in_ruby.name, file, in_ruby.line] : [label, file, 0]
      end

      def pick(candidates, name, site)
        return candidates.first if candidates.size < 2

        owners = site[4] == LEAF_ON_CALLERS_LINE ? WAITING_OWNERS : CALLING_OWNERS
        usual = owners.map { |owner| "#{owner}#{name}" } & candidates
        spelled_out(candidates - ["Kernel.#{name}"], site[2], site[3]) || usual.first || name.name
      end

      # The source line may name the receiver, as in `Zlib::Deflate.deflate(text)`. Only a singleton method can be
      # written so, and most names have none.
      def spelled_out(candidates, file, line)
        singletons = candidates.reject { |candidate| candidate.b.include?("#") }
        return unless singletons.any? && file && line.positive?

        source = (@sources[file] ||= lines_of(file))[line - 1].to_s
        singletons.select { |candidate| source.include?(candidate.b) }.max_by(&:size)
      end

      def lines_of(file)
        Real::File.file?(file) ? Real::File.binread(file).lines : []
      rescue SystemCallError
        []
      end
    end
  end
end
