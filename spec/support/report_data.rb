# frozen_string_literal: true

require "json"
require "tmpdir"
require_relative "user_program"

# What `profiler report` says about a profile.
module ReportData
  include UserProgram

  def report_of(profile) = JSON.parse(report_text(profile, "--json"), symbolize_names: true)

  def report_text(profile, *flags)
    Dir.mktmpdir do |folder|
      profile.write(path = File.join(folder, "p.pb.gz"))
      run!(RbConfig.ruby, "-I", File.join(ROOT, "lib"), File.join(ROOT, "exe/profiler"), "report", path, *flags)
    end
  end

  # Runs a program that is a file of its own, app.rb, and leaves its profile in out.pb.gz.
  def profile_of_file(source)
    Dir.mktmpdir do |folder|
      File.write(File.join(folder, "app.rb"), source)
      output = run!(RbConfig.ruby, "-W0", "-I", File.join(ROOT, "lib"), "app.rb", chdir: folder)
      yield output if block_given?
      Profiler::Profile.load(File.join(folder, "out.pb.gz"))
    end
  end

  # The number of the line that ends with this comment.
  def line_of(source, mark) = source.lines.index { |line| line.end_with?("# #{mark}\n") } + 1
end
