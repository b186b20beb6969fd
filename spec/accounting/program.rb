# frozen_string_literal: true

require "rbconfig"

# Builds the C test program from this folder and the extension's own sources. It needs Ruby's headers, but no Ruby.
module AccountingProgram
  EXTENSION = File.expand_path("../../ext/profiler", __dir__)
  MODULES = %w[ticks tick_weights activity snapshots snapshot_queue noted_labels drain late_ticks waits_by_hooks
               waits_by_ticker gc_time lifetimes threads meters run_delay sampler_lock gc_lock session sessions
               time_samples fiber_scope ledger short_threads recording stack_tree label_sets counts governor
               allocation_duty rss_series in_flight table pool block].freeze
  WRAPPED = %w[clock_gettime pthread_self pthread_getspecific pthread_setspecific].freeze

  def self.command(output, hooks:)
    sources = Dir.glob("#{__dir__}/*.c") + Dir.glob("#{EXTENSION}/**/{#{MODULES.join(",")}}.c")
    # Functions that no case reaches are dropped, so what they call needs no fake.
    ["cc", *flags(hooks:), *sanitizer_flags, "-ffunction-sections", "-Wl,--gc-sections",
     *WRAPPED.map { "-Wl,--wrap=#{_1}" }, *sources, "-lm", "-pthread", "-o", output]
  end

  def self.flags(hooks:)
    headers = RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir").flat_map { ["-isystem", _1] }
    %w[-std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror] + ["-I#{EXTENSION}", *headers, *(hook_flags if hooks)]
  end

  def self.hook_flags
    ["-DHAVE_RB_INTERNAL_THREAD_ADD_EVENT_HOOK",
     *("-DHAVE_RB_PROFILE_THREAD_FRAMES" unless RUBY_VERSION.start_with?("3.2.")),
     *(["-include", "#{__dir__}/gvl_hooks.h"] if RUBY_VERSION.start_with?("3.1."))]
  end

  def self.sanitizer_flags
    sanitizers = ENV.fetch("PROFILER_SANITIZE", nil)
    sanitizers ? ["-fsanitize=#{sanitizers}", "-fno-sanitize-recover=all", "-g"] : []
  end
end
