# frozen_string_literal: true

require_relative "site_names/definitions"

module Profiler
  # Before Ruby 3.3, another thread's stack comes as backtrace locations, which name a method but not its class.
  # This finds the class among the loaded modules. A site is [label, path, absolute path, line, place], and a guess is
  # [name, file, first line], without a file for a C method.
  module SiteNames
    # Where a frame is, beside its caller. Only one on its caller's line can be a C method.
    OWN_LINE = 0
    LEAF_ON_CALLERS_LINE = 2
    # Of C methods with one name, the ones that a thread most likely waits in, or has called on its way there.
    # Any other that could be in several classes goes without a class.
    WAITING_OWNERS = %w[
      Kernel# Thread::Queue# Thread# Thread::Mutex# Thread::ConditionVariable# IO# IO. Process.
    ].freeze
    CALLING_OWNERS = %w[Kernel# Class# Thread::Mutex#].freeze
    # A search walks the heap, so guesses are kept, up to this many.
    REMEMBERED_GUESSES = 20_000

    @guesses = {}

    class << self
      def guess(sites)
        guesses = @guesses.size > REMEMBERED_GUESSES ? @guesses.slice(*sites) : @guesses
        unknown = sites.reject { |site| guesses.key?(site) }
        if unknown.any?
          definitions = Definitions.new(unknown.filter_map { |site| method_name(site[0]) })
          guesses = guesses.merge(unknown.to_h { |site| [site, guess_site(site, definitions)] })
        end
        (@guesses = guesses).values_at(*sites)
      end

      private

      def method_name(label)
        name = label.to_s.b.sub(/\A(?:(?:block|rescue|ensure)(?: \(\d+ levels\))? in )+/, "")
        name.force_encoding(label.to_s.encoding)
        name.to_sym if name.valid_encoding? && !name.match?(/\A<.+>\z/)
      end

      def guess_site(site, definitions)
        label, path, file, line, place = site
        name = method_name(label)
        return [label, file, 0] unless name

        in_ruby = definitions.in_ruby(name, path, line)
        may_be_c = path.nil? || (in_ruby ? place == LEAF_ON_CALLERS_LINE : place != OWN_LINE)
        in_c = definitions.in_c(name)
        return [pick(in_c, name, site), nil, 0] if may_be_c && label == name.name && in_c.any?

        in_ruby ? [in_ruby.name, file, in_ruby.line] : [label, file, 0]
      end

      def pick(candidates, name, site)
        return candidates.first if candidates.one?

        owners = site[4] == LEAF_ON_CALLERS_LINE ? WAITING_OWNERS : CALLING_OWNERS
        usual = owners.map { |owner| "#{owner}#{name}" } & candidates
        spelled_out(candidates - ["Kernel.#{name}"], site[2], site[3]) || usual.first || name.name
      end

      # The source line may name the receiver, as in `Zlib::Deflate.deflate(text)`.
      def spelled_out(candidates, file, line)
        return unless file && line.positive? && File.file?(file)

        source = File.open(file, "rb") { |io| io.first(line).last.to_s }
        candidates.select { |candidate| source.include?(candidate.b) }.max_by(&:size)
      rescue SystemCallError
        nil
      end
    end
  end
  private_constant :SiteNames
end
