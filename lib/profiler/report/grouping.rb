# frozen_string_literal: true

module Profiler
  module Report
    # Samples split by thread, or by the value of a label.
    module Grouping
      class << self
        # Pairs of a title and its samples.
        def split(samples, key)
          return by_thread(samples) if key == "thread"

          groups = samples.group_by { |sample| sample.labels[key] }
          if groups.keys == [nil]
            known = samples.flat_map { |sample| sample.labels.keys }.uniq.sort
            raise Error, "no sample has the label #{key}; labels here: #{known.empty? ? "none" : known.join(", ")}"
          end
          groups.map { |value, members| [value ? "#{key} = #{value}" : "no #{key}", members] }
        end

        def thread_title(name, id, pid)
          details = [("id #{id}" if id && id != 0), ("pid #{pid}" if pid)].compact.join(", ")
          [name.to_s.empty? ? "unnamed" : name, ("(#{details})" unless details.empty?)].compact.join(" ")
        end

        private

        def by_thread(samples)
          samples.group_by { |sample| Labels.thread_key(sample.labels) }.map do |(pid, id), members|
            name = members.reverse_each.lazy.filter_map { |sample| sample.labels[Labels::THREAD_NAME] }.first
            ["Thread #{thread_title(name, id, pid)}", members]
          end
        end
      end
    end
  end
end
