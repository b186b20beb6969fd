# frozen_string_literal: true

require_relative "../profile/profile"
require_relative "releases"

module Profiler
  module Report
    # A subset of a profile's samples, in named groups. The samples stay in C, which sums them, because a day of windows
    # has too many to make a Ruby object of each.
    class Selection
      # The samples of a group whose innermost frame that matches `wanted` is `frame`. `callee` is what
      # that frame called.
      Site = Struct.new(:group, :frame, :callee, :leaf, :sums)

      def self.of(profile)
        new(profile, Releases.new(profile), [true], Array.new(Documents.of(profile).sample_count, 0))
      end

      attr_reader :profile, :releases

      # `members` has, for each sample, the index of its group's name, or nil.
      def initialize(profile, releases, names, members)
        @releases = releases
        @profile = profile
        @document = Documents.of(profile)
        @names = names
        @members = members
      end

      def empty? = @members.none?
      def frames = releases.frames
      def none = derive([], Array.new(@members.size))

      # Returns, for each of Profile#samples, whether it is selected.
      def flags = Documents.contents(profile).sample_indexes.map { |at| !@members[at].nil? }

      # The block takes the labels that have these keys, and returns their group's name. Nil or false
      # leaves the samples out.
      def group_by(*keys, &)
        sets, set_by_sample = Documents.label_groups(@document, keys)
        regroup(sets.map(&), set_by_sample)
      end

      # Like #group_by, but the block takes a Site.
      def group_by_site(wanted, leaves: false, &name_of)
        all, site_by_sample = find_sites(wanted, leaves)
        regroup(all.map(&name_of), site_by_sample)
      end

      # Like #group_by, but the block takes the name of the samples' current group.
      def regroup_by(&) = regroup(@names.map(&), @members)

      def where(*keys) = group_by(*keys) { |labels| yield(labels) ? true : nil }

      def each_group
        @names.each_with_index { |name, index| yield name, keep { |sample| @members[sample] == index } }
      end

      # The block returns each group's new name, which must be unique.
      def rename(&) = derive(@names.map(&), @members)
      def ungrouped = derive([true], @members.map { |group| group && 0 })

      # Selects the samples that have a nonzero value for any of these sample types.
      def having(*types)
        columns = indexes(types).map { |index| @document.column(index) }
        keep { |sample| columns.any? { |column| column[sample] != 0 } }
      end

      def -(other) = keep { |sample| !other.members[sample] }
      def |(other) = derive([true], Array.new(@members.size) { |at| 0 if @members[at] || other.members[at] })

      # Returns each group's values by sample type. A type that the profile lacks is 0.
      def sums = find_sites(nil, false).first.to_h { |site| [site.group, site.sums] }
      def totals = ungrouped.sums.fetch(true) { named([]) }

      def values(type)
        indexes([type]).flat_map { |index| @document.column(index) }.select.with_index { |_, at| @members[at] }
      end

      # Returns, for each group, the indexes of the samples with the largest values of this sample type.
      def largest(type, count)
        column = @document.column(indexes([type]).fetch(0))
        by_group = @members.each_index.select { @members[_1] }.group_by { @names.fetch(@members[_1].to_i) }
        by_group.transform_values { |samples| samples.max_by(count) { column.fetch(_1) } }
      end

      def sites(wanted, leaves: false) = find_sites(wanted, leaves).first

      # `key_of` returns a frame's key. For each group and key, this yields the group, a frame, its self values, its
      # values including callees, and the index of its largest sample.
      def each_row(types, key_of)
        numbers = {} # : Hash[untyped, Integer]
        keys = frames.map { |frame| key_of.call(frame)&.then { |key| numbers[key] ||= numbers.size } }
        @document.tally(@members, keys, indexes(types)).each do |group, frame, own, total, sample|
          yield @names.fetch(group), frames.fetch(frame), own, total, sample
        end
      end

      def stack(sample) = Documents.contents(profile).stack(sample).map { |frame| releases.call(frame) }

      # Adds the samples to a document. The options are those of Documents::Copy#call.
      def copy(target, by: Documents::Copy.new, **options) = by.call(@document, target, only: @members, **options)

      # The block returns a frame's role, which says whether it is hidden: see Documents::Copy::ROLES.
      def to_profile(&role_of)
        roles = role_of && Documents.contents(profile).frames_by_location.map { |inlined| yield inlined.fetch(-1) }
        Documents.to_profile(copy(Documents::Header.of(@document).new_document, roles:))
      end

      protected

      attr_reader :members

      private

      def derive(names, members) = Selection.new(profile, releases, names, members)
      def keep = derive(@names, Array.new(@members.size) { |at| @members[at] if @members[at] && yield(at) })

      def regroup(names, index_by_sample)
        numbers = {} # : Hash[untyped, Integer]
        groups = names.map { |name| numbers[name] ||= numbers.size if name }
        derive(numbers.keys, Array.new(@members.size) { |at| @members[at] && groups[index_by_sample[at]] })
      end

      def find_sites(wanted, leaves)
        keys = wanted && frames.map { |frame| 0 if wanted.call(frame) }
        rows, site_by_sample = @document.sites(@members, keys, indexes(types), leaves)
        found = rows.map do |group, frame, callee, leaf, values|
          Site.new(@names.fetch(group), frame_at(frame), frame_at(callee), frame_at(leaf), named(values))
        end
        [found, site_by_sample]
      end

      def frame_at(index) = index && frames[index]
      def types = @types ||= profile.sample_types.map(&:name)
      def indexes(names) = names.filter_map { |name| types.index(name) }

      def named(values)
        sums = Hash.new(0) # : Hash[Symbol, Integer]
        types.each_with_index { |name, index| sums[name] = values[index] || 0 }
        sums
      end
    end
  end
end
