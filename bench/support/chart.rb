# frozen_string_literal: true

# One Ruby's CPU-time ratios as SVG: a panel for each program, a bar for each profiler.
class Chart
  PROGRAMS = ["RDoc", "Rails CPU", "compute", "allocate", "switch", "syscalls", "1,000 parked threads",
              "compute at 1 ms"].freeze
  COLUMNS = 3
  PANEL_WIDTH = 280
  NAME_WIDTH = 72
  BAR_WIDTH = 135
  ROW_HEIGHT = 19
  TOP = 58
  # Keeps noise from filling a panel in which every profiler is cheap.
  LEAST_SPAN = 0.25
  STYLE = <<~CSS
    text { font: 12px system-ui, sans-serif; fill: #1f2328 }
    .page { fill: #fff } .title, .ours text { font-weight: 600 } .name { text-anchor: end }
    .bar { fill: #afb8c1 } .ours .bar { fill: #218bff } line { stroke: #1f2328 }
    @media (prefers-color-scheme: dark) {
      .page { fill: #0d1117 } text { fill: #e6edf3 } .bar { fill: #57606a } line { stroke: #e6edf3 }
    }
  CSS

  def initialize(results)
    @results = results
    @programs = PROGRAMS & results.figures.keys
    @panel_height = (results.contenders.size + 2) * ROW_HEIGHT
  end

  def empty? = @programs.empty?

  def to_s
    width = (COLUMNS * PANEL_WIDTH) + 20
    height = TOP + (@programs.size.fdiv(COLUMNS).ceil * @panel_height)
    title = "CPU time with each profiler over that without it, on Ruby #{@results.ruby}".encode(xml: :text)
    <<~SVG
      <svg xmlns="http://www.w3.org/2000/svg" width="#{width}" height="#{height}" viewBox="0 0 #{width} #{height}" role="img">
      <title>#{title}</title>
      <style>#{STYLE}</style>
      <rect class="page" width="100%" height="100%" rx="6"/>
      <text class="title" x="16" y="24">#{title}</text>
      <text x="16" y="42">Shorter is better. Bars start at ×1, each panel has its own scale, and lines are 95% confidence intervals.</text>
      #{@programs.each_with_index.map { |program, index| panel(program, *index.divmod(COLUMNS)) }.join("\n")}
      </svg>
    SVG
  end

  private

  def panel(program, line, column)
    figures = @results.figures[program].slice(*@results.contenders)
    span = [*figures.values.map { |figure| figure.fetch(:high, figure[:value]) - 1 }, LEAST_SPAN].max
    <<~SVG.chomp
      <g transform="translate(#{16 + (column * PANEL_WIDTH)} #{TOP + (line * @panel_height)})">
      <text class="title" y="14">#{program}</text>
      #{figures.each_with_index.map { |(contender, figure), index| row(contender, figure, index + 1, span) }.join("\n")}
      </g>
    SVG
  end

  def row(contender, figure, index, span)
    value, low, high = %i[value low high].map do |key|
      ([figure.fetch(key, figure[:value]) - 1, 0].max / span * BAR_WIDTH).round(1)
    end
    <<~SVG.delete("\n")
      <g class="#{contender}" transform="translate(#{NAME_WIDTH} #{(index * ROW_HEIGHT) + 4})">
      <text class="name" x="-6" y="10">#{Contenders::TITLES[contender]}</text>
      <rect class="bar" width="#{[value, 1].max}" height="12"/><line x1="#{low}" x2="#{high}" y1="6" y2="6"/>
      <text x="#{high + 6}" y="10">×#{format(figure[:value] < 1.1 ? "%.3f" : "%.2f", figure[:value])}</text></g>
    SVG
  end
end
