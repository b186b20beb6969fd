# frozen_string_literal: true

require "fileutils"
require "open3"
require "tmpdir"
require_relative "program"

# Each build is a top-level group, so that the two processes of bin/test can compile side by side.
{ "with" => "waits_by_ticker_test.c", "without" => "run_delay_test.c" }.each do |build, unused|
  RSpec.describe "The accounting, on scripted clocks, #{build} GVL hooks" do
    before(:context) do
      @folder = Dir.mktmpdir
      command = AccountingProgram.command("#{@folder}/accounting", hooks: build == "with")
      # A preloaded AddressSanitizer would slow the compiler down.
      output, status = Open3.capture2e({ "LD_PRELOAD" => nil }, *command)
      raise "the test program did not build:\n#{output}" unless status.success?
    end

    after(:context) { FileUtils.remove_entry(@folder) }

    (Dir.glob("*_test.c", base: __dir__) - [unused]).each do |file|
      it "passes #{file}" do
        output, status = Open3.capture2e("#{@folder}/accounting", file)
        expect(status).to be_success, output
      end
    end
  end
end
