# frozen_string_literal: true

require "fileutils"
require "json"
require "tmpdir"

# One page in a headless browser. The commands are those of viewer/driver.mjs.
class ViewerBrowser
  NAME = ENV.fetch("PROFILER_BROWSER", "chromium")

  def self.shared = @shared ||= new.tap { |browser| at_exit { browser.close } }

  def initialize
    @owner = Process.pid
    @directory = Dir.mktmpdir("viewer")
    @driver = IO.popen(["node", File.join(__dir__, "viewer/driver.mjs"), NAME], "r+:UTF-8")
    @pages = 0
  end

  def call(*command)
    @driver.puts(JSON.generate(command))
    answer = JSON.parse(@driver.readline, symbolize_names: true)
    answer.key?(:error) ? raise(answer[:error]) : answer[:value]
  end

  def save(html) = File.join(@directory, "#{@pages += 1}.html").tap { |path| File.write(path, html) }
  def visit(url) = call(:visit, url)
  def show(html, at: "view=flame") = visit("file://#{save(html)}##{at}")
  def probe(...) = call(:probe, ...)

  def mouse(action, *point) = call(:mouse, action, *point.map(&:round))
  def click(selector, text = nil) = mouse(:click, *probe(:reach, selector, text))
  def fill(selector, text) = probe(:fill, selector, text)
  def choose(selector, text) = probe(:choose, selector, text)
  def press(*keys) = keys.each { |key| call(:keyboard, :press, key) }

  # Firefox scrolls to the caret at the next paint after a letter. No user presses Enter before that.
  def enter(selector, text)
    probe(:focus, selector)
    call(:keyboard, :type, text)
    call(:nextPaint)
    press("Enter")
  end

  # Only of what shows.
  def texts(selector) = probe(:texts, selector)
  def text(selector) = texts(selector).first
  def visible?(selector) = texts(selector).any?
  def rows(selector) = probe(:rows, "#{selector} tbody tr")
  def box(selector) = probe(:box, selector)
  def url = probe(:url)

  def painted(selector = "#flame") = probe(:painted, selector)
  def frame(name) = painted.find { |label| label[:text] == name } || raise("#{name} is not in the flame graph")
  def flame = painted.group_by { |label| label[:y] }.values.map { |row| row.map { |label| label[:text] } }
  def click_frame(name) = mouse(:click, *frame(name).values_at(:x, :y))

  def tooltip_at(*point)
    mouse(:move, *point)
    texts("#tooltip > *")
  end

  def tooltip(name) = tooltip_at(*frame(name).values_at(:x, :y))

  def close
    return unless Process.pid == @owner

    @driver.close
    FileUtils.remove_entry(@directory)
  end
end
