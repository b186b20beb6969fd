# frozen_string_literal: true

require "rbconfig"
require "tmpdir"
require_relative "bench_gems"

# The benchmarks' own C extensions, each in a folder beside this file.
module Extension
  # Builds one for this Ruby, and loads it. bin/setup links compilers into the cache.
  def self.load(name)
    environment = { "PATH" => "#{ENV.fetch("PATH")}:#{BenchGems::CACHE}/bin" }
    Dir.mktmpdir do |directory|
      [[RbConfig.ruby, File.join(__dir__, name, "extconf.rb")], ["make"]].each do |command|
        system(environment, *command, chdir: directory, out: File::NULL, exception: true)
      end
      require File.join(directory, name)
    end
  end
end
