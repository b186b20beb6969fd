# frozen_string_literal: true

module Profiler
  module Report
    # Tells an N+1, which fetches records one by one, from other reasons why a statement repeats.
    module Repetition
      LOOKUP = /\A(?:\W*(?:SELECT|WITH)\b|HTTP [A-Z]|Redis (?!\(|MULTI\z|[HSZ]?SCAN\z|XREAD|B[LRZ]M?(?:POP|MOVE)))/i
      # Matches a query for the next page, by offset or by the column that the rows are ordered by.
      PAGE = /\bOFFSET \?|(?<![\w."`])([\w."`]++) [<>]=? \?.* ORDER BY \1(?: ASC| DESC)? LIMIT \?/i
      # Matches a query that fetches many rows by their keys.
      SET = /\bIN \(\?\)|\bBETWEEN\b| >=? \?.* <=? \?/i
      LOADS_BATCHES = /\AActiveRecord::Batches\b/
      YIELDS_BATCHES = /[#.](?:each_slice|in_groups_of|find_in_batches|in_batches)\z/
      YIELDS_RECORDS = /[#.](?:find_each|each_record)\z/

      class << self
        def lookup?(statement) = LOOKUP.match?(statement) && !PAGE.match?(statement)

        # `frames` are ordered leaf first, and `sites` says which of them are the application's.
        def batch?(statement, frames, sites)
          inside = frames.take_while { |frame| !sites.call(frame) }
          loader = inside.find { |frame| LOADS_BATCHES.match?(frame.name) }
          return !YIELDS_RECORDS.match?(FrameName.method_of(loader.name)) if loader

          iterator = frames.drop(inside.size).drop_while { sites.call(_1) }.take_while { !sites.call(_1) }.map(&:name)
          SET.match?(statement) && iterator.any?(YIELDS_BATCHES) && iterator.none?(YIELDS_RECORDS)
        end

        def recursive?(frames, sites) = frames.select { sites.call(_1) }.tally.any? { |_, times| times > 2 }
      end
    end
  end
end
