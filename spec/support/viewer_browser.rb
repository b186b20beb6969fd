# frozen_string_literal: true

require "fileutils"
require "json"
require "tmpdir"

# One page in headless Chromium. The commands are those of viewer/driver.mjs.
class ViewerBrowser
  def self.shared = @shared ||= new.tap { |browser| at_exit { browser.close } }

  def initialize
    @owner = Process.pid
    @directory = Dir.mktmpdir("viewer")
    @driver = IO.popen(["node", File.join(__dir__, "viewer/driver.mjs")], "r+:UTF-8")
    @pages = 0
  end

  def call(*command)
    @driver.puts(JSON.generate(command))
    answer = JSON.parse(@driver.readline, symbolize_names: true)
    answer.key?(:error) ? raise(answer[:error]) : answer[:value]
  end

  def save(html) = File.join(@directory, "#{@pages += 1}.html").tap { |path| File.write(path, html) }
  def visit(url, theme: "light") = call(:visit, url, theme)
  def show(html, **options) = visit("file://#{save(html)}", **options)

  def click(selector) = call(:locator, selector, :dispatchEvent, "click")
  def fill(selector, text) = call(:locator, selector, :fill, text)
  def choose(selector, label) = call(:locator, selector, :selectOption, { label: })
  def press(*keys) = keys.each { |key| call(:keyboard, :press, key) }
  def text(selector) = call(:locator, selector, :textContent)
  def texts(selector) = call(:locator, selector, :allTextContents)
  def visible?(selector) = call(:locator, selector, :isVisible)
  def rows(selector) = call(:rows, "#{selector} tbody tr")

  def painted(selector = "#flame") = call(:painted, selector)
  def frame(name) = painted.find { |label| label[:text] == name } || raise("#{name} is not in the flame graph")
  def flame = painted.group_by { |label| label[:y] }.values.map { |row| row.map { |label| label[:text] } }
  def click_frame(name) = call(:mouse, :click, *frame(name).values_at(:x, :y))

  def tooltip_at(*point)
    call(:mouse, :move, *point)
    texts("#tooltip > *")
  end

  def tooltip(name) = tooltip_at(*frame(name).values_at(:x, :y))

  def close
    return unless Process.pid == @owner

    @driver.close
    FileUtils.remove_entry(@directory)
  end
end
