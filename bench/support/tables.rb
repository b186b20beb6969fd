# frozen_string_literal: true

require_relative "targets"

# Results as Markdown.
class Tables
  def initialize(results)
    @results = results
  end

  def to_s
    ["## Ruby #{@results.ruby}", comparison, targets, cross_checks, @results.notes.join(" ")].compact.join("\n\n")
  end

  private

  def comparison
    contenders = @results.contenders
    rows = @results.figures.map { |name, figures| [name, *figures.values_at(*contenders).map { cell(_1) }] }
    table(["Measure", *Contenders::TITLES.values_at(*contenders)], rows)
  end

  def targets
    rows = Targets.new(@results).to_a.map do |target|
      figure = @results[target.name]
      limit = "#{target.relation == :<= ? "at most" : "at least"} #{amount(target.limit, figure[:unit])}"
      [target.name, [limit, target.basis].compact.join(", "), cell(figure), figure[:count], target.verdict(figure)]
    end
    table(%w[Measure Target Profiler Rounds Verdict], rows)
  end

  def cross_checks
    rows = @results.figures.keys.filter_map do |name|
      checks = @results[name]&.values_at(:totals, :stopped)
      [name, *checks.map { |check| cell(check&.merge(unit: "×")) }] if checks&.any?
    end
    table(["Cross-check of Profiler", "Ratio of the totals", "Once stopped, over None's process"], rows)
  end

  def table(heading, rows)
    [heading, heading.map { "---" }, *rows].map { |cells| "| #{cells.join(" | ")} |" }.join("\n") if rows.any?
  end

  def cell(figure)
    return "" unless figure

    value = amount(figure[:value], figure[:unit])
    figure[:low] ? "#{value} (#{number(figure[:low])} to #{number(figure[:high])})" : value
  end

  def amount(value, unit) = unit == "×" ? "×#{number(value)}" : "#{number(value)} #{unit}".strip.sub(" %", "%")

  def number(value)
    return value.round.to_s if value.is_a?(Integer) || value.abs >= 100

    format(value.abs < 2 ? "%.3f" : "%.1f", value)
  end
end
