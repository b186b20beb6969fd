# frozen_string_literal: true

require "zlib"

module Profiler
  class CLI
    # Recognises other formats that people mistake for a pprof profile, so that the error can say how to get one.
    module OtherFormats
      HEAD_BYTES = 64 << 10
      RECORD = "Record one with `profiler run -- COMMAND`"
      KEEP = "Keep one beside an export with `profiler run -o profile.pb.gz -o EXPORT`"
      # Each entry has a pattern for the start of a file, the format's name, and advice. The first match wins.
      KNOWN = [
        [/\A\x04\x08\{.*(?:mode|frames)|\A\s*\{\s*"version":\s*[\d.]+,\s*"mode"/mn, "a StackProf dump",
         "Open it with `stackprof`. #{RECORD}"],
        [/\A\s*\{.*"product":\s*"[^"]*Vernier/mn, "a Vernier profile", "Open it at vernier.prof. #{RECORD}"],
        [/\A\s*\{.*"preprocessedProfileVersion"/mn, "a Firefox Profiler file",
         "Open it at profiler.firefox.com. #{KEEP}"],
        [/\A\s*\{.*speedscope\.app/mn, "a speedscope file", "Open it at speedscope.app. #{KEEP}"],
        [/\A\s*\{.*"callFrame"/mn, "a .cpuprofile", "Open it in Chrome's developer tools. #{RECORD}"],
        [/\A\s*<!doctype html/in, "an HTML page", "Open it in a browser. #{KEEP}"],
        [/\A(?:CPU|Wall) \d.* recorded/n, "a text report", KEEP],
        [/\A[^\x00-\x1F{][^\x00-\x1F]* \d+(?:\r?\n|\z)/n, "a file of folded stacks",
         "Open it with flamegraph.pl or at speedscope.app. #{KEEP}"]
      ].freeze

      class << self
        # Returns the decoder's error message, with what the file is and how to get a profile. `head`
        # is the file's start.
        def explain(name, cause, head)
          text = plain(head.b.byteslice(0, HEAD_BYTES).to_s)
          _, format, advice = KNOWN.find { |pattern, _| pattern.match?(text) }
          return "#{name}: #{cause}" unless format || cause == "not a pprof profile"

          what = format ? "#{format}, not a pprof profile" : cause
          "#{name}: #{what}. This command reads pprof files (.pb.gz) alone. #{advice || RECORD}."
        end

        private

        def plain(bytes)
          return bytes unless bytes.start_with?("\x1F\x8B".b)

          inflater = Zlib::Inflate.new(Zlib::MAX_WBITS + 16)
          inflater.inflate(bytes) { |chunk| return chunk.b }
          inflater.flush_next_out.to_s.b
        rescue Zlib::Error
          ""
        ensure
          inflater&.reset
        end
      end
    end
  end
end
