# frozen_string_literal: true

# The main program of a Child: answers calls to one job, a line of JSON each.

gem "json", "< 3" # as examples/rails needs
require "json"
require_relative "contenders"
require_relative "meter"

contender, name = ARGV
answers = $stdout.dup.tap { |io| io.sync = true }
$stdout.reopen($stderr)

require_relative "../jobs/#{name}"
job = Jobs.const_get(name.split("_").map(&:capitalize).join, false).new(Contenders.load(contender))
answers.puts("[]")
$stdin.each_line do |line|
  method, arguments = JSON.parse(line, symbolize_names: true)
  answers.puts(JSON.generate([job.public_send(method, **arguments)]))
end
