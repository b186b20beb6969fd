# frozen_string_literal: true

require_relative "application"

module Profiler
  module Report
    # Samples split by thread, by the value of a label, or by the gem, file or class that their code is in.
    module Grouping
      PLACES = %w[gem file class].freeze
      APPLICATION = "(application)"
      STANDARD_LIBRARY = "(standard library)"
      NO_PLACE = "(Ruby itself)"
      NO_CLASS = "(no class)"
      OWNER = %r{\A((?:\p{Upper}|\#<)[^\s/]*?)[#.][^#.\s]+(?: \(.*)?\z}m
      # Zeitwerk, Bootsnap and RubyGems wrap `require`. The time to find and compile a file belongs to the
      # caller, not to them.
      LOADER = /\AKernel[#.](?:require|require_relative|load|replace_require)\b/

      class << self
        # Returns a Selection whose groups are named by their titles.
        def split(selection, key, application)
          return by_thread(selection) if key == "thread"
          return by_place(selection, key, application) if place?(selection.profile, key)

          groups = selection.group_by(key) { |labels| labels.key?(key) ? "#{key} = #{labels[key]}" : "no #{key}" }
          return groups unless groups.sums.keys == ["no #{key}"]

          known = Documents.of(selection.profile).label_keys.keys.grep_v(/\A#/).sort
          raise Error, "no sample has the label #{key}; labels here: #{known.empty? ? "none" : known.join(", ")}"
        end

        # Whether `key` means gem, file or class. If the program has a label with that name, the label wins.
        def place?(profile, key) = PLACES.include?(key) && !Documents.of(profile).label_keys.key?(key)

        # Returns a lambda that finds a frame's gem, file or class. It returns nil if the frame's time
        # belongs to its caller.
        def place_of(key, application)
          lambda do |frame|
            next if frame.native? || frame.file.empty? || frame.file.start_with?("<") || LOADER.match?(frame.name)
            next frame.file if key == "file"

            key == "class" ? class_of(frame, application) : gem_of(frame, application)
          end
        end

        def thread_title(name, id, pid)
          details = [("id #{id}" if id && id != 0), ("pid #{pid}" if pid)].compact.join(", ")
          [name.to_s.empty? ? "unnamed" : name, ("(#{details})" unless details.empty?)].compact.join(" ")
        end

        private

        def by_thread(selection)
          names = selection.profile.threads.to_h { |thread| [[thread.pid, thread.id], thread.name] }
          selection.group_by(Labels::PID, Labels::THREAD_ID, Labels::THREAD_NAME) do |labels|
            pid, id = Labels.thread_key(labels)
            "Thread #{thread_title(names.fetch([pid, id]) { labels[Labels::THREAD_NAME] }, id, pid)}"
          end
        end

        def by_place(selection, key, application)
          place = place_of(key, application)
          selection.group_by_site(place) { |site| site.frame&.then(&place) || (key == "class" ? NO_CLASS : NO_PLACE) }
        end

        def gem_of(frame, application)
          source = frame.source
          return source.package || APPLICATION if application.call(frame)

          source.origin == :stdlib ? STANDARD_LIBRARY : source.package
        end

        # When a gem stands in for the application, only its classes count. Each includes the other
        # libraries that it calls.
        def class_of(frame, application)
          frame.name[OWNER, 1] if application.call(frame) || !application.library?
        end
      end
    end
  end
end
