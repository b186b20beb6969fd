# frozen_string_literal: true

# A real program to profile: RDoc documents part of Ruby's standard library, into a temporary directory.
#
#   profiler run -- ruby examples/rdoc.rb [LIBRARY...]

require "rbconfig"
require "rdoc/rdoc"
require "stringio"
require "tmpdir"

libraries = ARGV.empty? ? %w[net uri fileutils resolv] : ARGV
sources = libraries.flat_map { |name| Dir.glob(["#{name}.rb", "#{name}/**/*.rb"], base: RbConfig::CONFIG["rubylibdir"]) }
abort "The standard library has no #{libraries.join(" or ")}" if sources.empty?

# RDoc would complain about every link that leads out of these libraries.
terminal = $stdout
$stdout = StringIO.new
$VERBOSE = nil

Dir.mktmpdir do |directory|
  site = File.join(directory, "doc")
  Dir.chdir(RbConfig::CONFIG["rubylibdir"]) { RDoc::RDoc.new.document(["--quiet", "--op", site, *sources]) }
  $stdout = terminal
  puts "RDoc made #{Dir.glob("**/*.html", base: site).size} pages from #{sources.size} files"
end
