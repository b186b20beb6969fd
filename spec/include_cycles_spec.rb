# frozen_string_literal: true

require "fileutils"
require "open3"
require "tmpdir"

RSpec.describe "bin/include_cycles" do
  def findings(includes)
    Dir.mktmpdir do |folder|
      includes.each do |path, header|
        FileUtils.mkdir_p(File.join(folder, File.dirname(path)))
        File.write(File.join(folder, path), %(#include "#{header}"\n))
      end
      output, status = Open3.capture2e(RbConfig.ruby, File.expand_path("../bin/include_cycles", __dir__), folder)
      [output.lines(chomp: true), status.success?]
    end
  end

  it "accepts includes that go one way" do
    expect(findings("a/x.c" => "a/x.h", "a/x.h" => "a/y.h", "a/y.c" => "b/z.h")).to eq [[], true]
  end

  it "names modules that include each other" do
    expect(findings("a/x.c" => "a/y.h", "a/y.c" => "a/x.h")).to eq [["These include each other: a/x a/y"], false]
  end

  it "names folders that include each other" do
    expect(findings("a/x.c" => "b/y.h", "b/z.c" => "a/w.h")).to eq [["These include each other: a/ b/"], false]
  end
end
