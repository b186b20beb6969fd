# frozen_string_literal: true

require_relative "../profile/frame"
require_relative "../profile/frame_name"
require_relative "../profile/labels"
require_relative "origin"
require_relative "selection"

module Profiler
  module Report
    # Which samples and frames a report is about. Values of one kind are alternatives; the kinds must all hold.
    # viewer/model/selection.js must give the same answers. The specs of both run spec/support/filter_cases.rb.
    class Filter
      STATE_ALIASES = { "gvl" => States::GVL_WAIT, "cpu wait" => States::CPU_WAIT }.freeze
      HIDDEN_FRAME = Profile::Frame.new("(hidden)", "", [0, 0], nil, nil)

      def initialize
        @threads = []
        @labels = {}
        @methods = []
        @hidden = []
        @wanted_names = {}
      end

      def thread(name_or_id) = @threads << name_or_id
      def label(key, value) = @labels[key] = [*@labels[key], value]
      def through(method_name) = @methods << method_name
      def hide(origin) = @hidden << origin

      def state(name)
        state = name.downcase.tr("_-", " ")
        label(Labels::STATE, STATE_ALIASES.fetch(state, state))
      end

      # A thread's time is read from its clocks. How it divides among stacks and labels is sampled.
      def sampled? = @methods.any? || @labels.any?
      def active? = [@threads, @labels, @methods, @hidden].any?(&:any?)

      def apply(profile)
        return profile unless active?

        samples = profile.samples.select { |sample| labels_match?(sample.labels) && stack_matches?(sample.frames) }
        Selection.new(profile, @hidden.empty? ? samples : without_hidden_frames(samples))
      end

      private

      def labels_match?(labels)
        names = labels.values_at(Labels::THREAD_NAME, Labels::THREAD_ID).compact.map(&:to_s)
        (@threads.empty? || @threads.intersect?(names)) &&
          @labels.all? { |key, values| labels.key?(key) && values.include?(labels[key].to_s) }
      end

      def stack_matches?(frames) = @methods.empty? || frames.any? { |frame| wanted_name?(frame.name) }

      def wanted_name?(name)
        @wanted_names.fetch(name) do
          @wanted_names[name] = FrameName.all_of(name).any? { |each| @methods.any? { each.include?(_1) } }
        end
      end

      def without_hidden_frames(samples)
        origins = {} # : Hash[Profile::Frame, origin]
        origins.compare_by_identity
        samples.map do |sample|
          kept = visible(sample.frames) { |frame| origins[frame] ||= Origin.of(frame) }
          Profile::Sample.new(kept, sample.values, sample.labels)
        end
      end

      # C methods and native frames are hidden with their Ruby caller. A stack with no frame left becomes "(hidden)".
      def visible(frames)
        caller_hidden = false
        kept = frames.reverse.reject do |frame|
          origin = yield frame
          next caller_hidden = @hidden.include?(origin) unless %i[c native marker].include?(origin)

          origin != :marker && (caller_hidden || @hidden.include?(origin))
        end
        kept.empty? ? [HIDDEN_FRAME] : kept.reverse
      end
    end
  end
end
