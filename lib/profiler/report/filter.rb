# frozen_string_literal: true

require_relative "../profile/frame_name"
require_relative "origin"
require_relative "selection"

module Profiler
  module Report
    # Selects the samples and frames of a report. A sample must match every kind of filter, and any one value of each
    # kind. viewer/model/selection.js must give the same results. The specs of both run spec/support/filter_cases.rb.
    class Filter
      STATE_ALIASES = { "gvl" => States::GVL_WAIT, "cpu wait" => States::CPU_WAIT,
                        "fiber" => States::FIBER_WAIT }.freeze
      THREAD_KEYS = [Labels::THREAD_NAME, Labels::THREAD_ID].freeze

      attr_reader :labels

      def initialize
        @threads = []
        @labels = {}
        @methods = []
        @hidden = []
      end

      def thread(name_or_id) = @threads << name_or_id
      def label(key, value) = @labels[key] = [*@labels[key], value]
      def through(method_name) = @methods << method_name
      def hide(origin) = @hidden << origin

      def state(name)
        state = name.downcase.tr("_-", " ")
        label(Labels::STATE, STATE_ALIASES.fetch(state, state))
      end

      # Whether the filtered totals are estimates. A thread's time comes from its clocks, but how it divides among
      # stacks and labels is sampled.
      def sampled? = @methods.any? || @labels.any?
      def active? = [@threads, @labels, @methods, @hidden].any?(&:any?)
      def names_code? = @threads.any? || @methods.any?

      # Returns the filter as command-line options.
      def to_s
        [*@threads.map { "--thread #{_1}" }, *@labels.flat_map { |key, values| values.map { "--label #{key}=#{_1}" } },
         *@methods.map { "--method #{_1}" }, *@hidden.map { _1 == :gem ? "--hide-gems" : "--hide-#{_1}" }].join(" ")
      end

      def apply(profile)
        return profile unless active?

        all = Selection.of(profile)
        chosen = through_methods(by_labels(all, @threads))
        kept = chosen | requests(all) | collections(all, chosen)
        @hidden.empty? ? kept.to_profile : kept.to_profile { |frame| role(frame) }
      end

      # Returns the samples that match the labels. It reads no stacks, so it is cheap enough for every
      # window of a directory.
      def labelled(all) = by_labels(all, []) | requests(all)

      # Returns the wanted methods that match no frame of the filtered profile.
      def missing_methods(profile)
        names = Selection.of(profile).frames.map(&:name).uniq
        @methods.reject { |method| names.any? { |name| named?(name, method) } }
      end

      private

      def by_labels(selection, threads, wanted = @labels)
        selection.where(*(threads.any? ? wanted.keys + THREAD_KEYS : wanted.keys)) do |labels|
          (threads.empty? || threads.intersect?(labels.values_at(*THREAD_KEYS).compact.map(&:to_s))) &&
            wanted.all? { |key, values| labels.key?(key) && values.include?(labels[key].to_s) }
        end
      end

      def through_methods(selection)
        return selection if @methods.empty?

        selection.group_by_site(->(frame) { @methods.any? { named?(frame.name, _1) } }) { |site| !site.frame.nil? }
      end

      def named?(name, method) = FrameName.all_of(name).any? { |each| each.include?(method) }

      # Filters by method or state do not apply to request counts, because they select a part of every request.
      def requests(all) = by_labels(all.having(:requests), @threads, @labels.except(Labels::STATE))

      # GC events are kept for the threads that have a chosen sample.
      def collections(all, chosen)
        keys = [Labels::PID, Labels::THREAD_ID, Labels::GC_DURATION]
        threads = chosen.group_by(*keys) { |labels| Labels.thread_key(labels) }.sums
        all.where(*keys) { |labels| labels.key?(Labels::GC_DURATION) && threads.key?(Labels.thread_key(labels)) }
      end

      # C methods and native frames are hidden with their Ruby caller.
      def role(frame)
        origin = Origin.of(frame)
        return :always if origin == :marker
        return @hidden.include?(origin) ? :never : :as_caller if %i[c native].include?(origin)

        @hidden.include?(origin) ? :hidden : :shown
      end
    end
  end
end
