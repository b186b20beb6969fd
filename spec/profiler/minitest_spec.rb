# frozen_string_literal: true

RSpec.describe "profiler/minitest" do
  include_context "with the command line"

  it "gives assertions, and labels the tests of a profiled suite" do
    write_file("test/shop_test.rb", <<~RUBY)
      #{UserProgram::WORK}
      #{BundledGems.activate("minitest")}
      require "minitest/autorun"
      require "profiler/minitest"

      class ShopTest < Minitest::Test
        def setup = sleep(0.1)

        def test_passes
          assert_profiling
          assert_spends_cpu_in("Work.burn", at_least: 0.2) { 3.times { Work.burn } }
          refute_spends_cpu_in("Work.ship") { Work.burn }
          assert_kind_of Profiler::Profile, with_profiler { nil }
        end

        def test_spends_elsewhere = assert_spends_cpu_in("Work.ship") { Work.burn }
        def test_still_profiling = refute_profiling(within: 0)
      end
    RUBY
    out, = profiler("run", "-q", "--", ruby, "test/shop_test.rb", env: { "MT_NO_PLUGINS" => "1" })
    expect(out).to include("3 runs, 6 assertions, 2 failures, 0 errors", 'spend CPU time in "Work.ship", but',
                           "not to be profiling")
    expect(json_of("report", "profile.pb.gz")[:tests].map { _1.values_at(:name, :file) })
      .to match_array(%w[passes spends_elsewhere still_profiling].map { ["ShopTest#test_#{_1}", "test/shop_test.rb"] })
  end
end
