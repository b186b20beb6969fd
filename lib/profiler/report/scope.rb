# frozen_string_literal: true

require_relative "application"
require_relative "boot"
require_relative "idle"

module Profiler
  module Report
    # The samples that a report covers, and which of them are idle or boot. Idle time, boot and the application's code
    # are all identified on the whole profile, so that a filter cannot change them.
    class Scope
      # A filter makes a new profile. This label carries over the reason why a sample is left out of the tables.
      LEFT_OUT = "#left out"
      # A run is CPU-bound if it kept one core this busy.
      CPU_BOUND_SHARE = 0.9

      def self.of(profile, filter = nil)
        all = Selection.of(profile)
        application = Application.new(all)
        idle = Idle.find(all, application)
        whole = new(all, application, idle, Boot.find(all - idle, idle))
        filter&.active? ? whole.narrow(filter) : whole
      end

      attr_reader :all, :application, :idle, :boot

      def initialize(all, application, idle, boot, whole = nil)
        @all = all
        @application = application
        @idle = Idle.new(all, idle)
        @boot = boot
        @whole = whole
      end

      def profile = all.profile
      def whole = @whole || self
      def filtered? = !@whole.nil?

      def narrow(filter)
        part = Selection.of(filter.apply(marked))
        left_out = part.group_by(LEFT_OUT) { |labels| labels[LEFT_OUT] }
        Scope.new(part, application, left_out.regroup_by { _1 unless _1 == Boot::REASON },
                  left_out.regroup_by { _1 if _1 == Boot::REASON }, self)
      end

      # In a CPU-bound run, even a long wait is not the bottleneck. A server never counts as CPU-bound, because its
      # workers can add up to a core while each mostly waits.
      def cpu_bound?
        return whole.cpu_bound? if filtered?

        duration_ns = profile.duration_ns
        profile.totals[:requests].to_i.zero? && duration_ns.positive? && runnable_ns >= CPU_BOUND_SHARE * duration_ns
      end

      private

      def runnable_ns
        cpu_ns = profile.totals[:cpu] or return 0
        cpu_ns + all.where(Labels::STATE) { |labels| labels[Labels::STATE] == States::CPU_WAIT }.totals[:wall]
      end

      def marked
        target = (all - idle.selection - boot).copy(Documents::Header.of(Documents.of(profile)).new_document)
        [idle.selection, boot].each do |selection|
          selection.each_group do |reason, own|
            own.copy(target, by: Documents::Copy.new(added_labels: { LEFT_OUT => reason }))
          end
        end
        Documents.to_profile(target)
      end
    end
  end
end
