# frozen_string_literal: true

require_relative "../../lib/profiler/base/platform"

# The install must succeed even where the extension cannot be built. The gem then reports the reason when it loads.
platform = Profiler.const_get(:Platform)
if platform.obstacle
  puts "profiler: building nothing: #{platform.obstacle}"
  File.write("Makefile", "all install clean:\n")
  exit
end

require "mkmf"

LIBRARY_PACKAGES = <<~TEXT
  apt:  sudo apt-get install libprotobuf-c-dev zlib1g-dev
  dnf:  sudo dnf install protobuf-c-devel zlib-devel
  apk:  sudo apk add protobuf-c-dev zlib-dev
  brew: brew install protobuf-c zlib
TEXT

dir_config("protobuf-c")
dir_config("zlib")
pkg_config("libprotobuf-c")
missing = {
  "libprotobuf-c" => have_library("protobuf-c", "protobuf_c_message_pack", "protobuf-c/protobuf-c.h"),
  "zlib" => have_library("z", "deflate", "zlib.h")
}.reject { |_, found| found }.keys
abort "\nprofiler needs #{missing.join(" and ")}, with headers. Install with:\n#{LIBRARY_PACKAGES}" if missing.any?

# Like have_func, but it does not link. A precompiled gem is built without the libruby and glibc that will load it.
def declared?(function, header)
  checking_for("#{function}() in #{header}") { try_compile("#include <#{header}>\nvoid *f = (void *)#{function};") }
end

{ "rb_internal_thread_add_event_hook" => "ruby/thread.h", "rb_postponed_job_preregister" => "ruby/debug.h",
  "rb_profile_thread_frames" => "ruby/debug.h" }.each do |function, header|
  $defs << "-DHAVE_#{function.upcase}" if declared?(function, header)
end
have_func("pthread_getcpuclockid", "pthread.h")
have_func("pthread_condattr_setclock", "pthread.h")
have_func("pipe2", "unistd.h", "-D_GNU_SOURCE")
# Some kernels before macOS 11 overflow a thread's CPU time after two seconds.
has_mach = checking_for("Mach on macOS 11 or later") do
  try_static_assert("__MAC_OS_X_VERSION_MIN_REQUIRED >= 110000", "libproc.h")
end
$defs << "-DHAVE_MACH" if has_mach

# PROFILER_PORTABLE=1 switches the Linux probes off, so that the fallbacks can be tested on Linux.
unless ENV["PROFILER_PORTABLE"] == "1"
  $defs << "-DHAVE_LINUX_THREAD_CLOCKS" if have_header("linux/version.h")
  timers = have_func("timer_create", "time.h") || have_library("rt", "timer_create", "time.h")
  $defs << "-DHAVE_THREAD_TIMERS" if timers && have_const("SIGEV_THREAD_ID", "signal.h", "-D_GNU_SOURCE")
  have_func("prctl", "sys/prctl.h")
  $defs << "-DHAVE_X86_64_REGISTERS" if have_const("REG_RIP", "signal.h", "-D_GNU_SOURCE")
  # Native frames are optional. libdw is not linked, but loaded when a session first asks for them.
  if RbConfig::CONFIG["host_cpu"].match?(/x86_64|aarch64/) && have_header("elfutils/libdwfl.h") &&
     declared?("_dl_find_object", "dlfcn.h")
    $defs << "-DHAVE_NATIVE_FRAMES"
  end
end

$defs << "-D_GNU_SOURCE" # for RUSAGE_THREAD, in files that do not include Ruby's headers
append_cflags(%w[-std=gnu11 -fvisibility=hidden])
# Warnings are errors only in development, so that an install never breaks on one.
if ENV["PROFILER_STRICT"] == "1"
  $INCFLAGS = $INCFLAGS.gsub(/-I(\$\((?:arch_)?hdrdir\))/, '-isystem \1')
  $CFLAGS << " -Wall -Wextra -Werror"
end
if (sanitizers = ENV.fetch("PROFILER_SANITIZE", nil))
  $CFLAGS << " -fsanitize=#{sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer -g"
  # Ruby unwinds with __builtin_longjmp, which leaves AddressSanitizer's poison on the stack.
  $CFLAGS << " --param asan-stack=0" if sanitizers.include?("address")
  $LDFLAGS << " -fsanitize=#{sanitizers}"
end

$srcs = Dir.glob("**/*.c", base: __dir__).map { |path| File.basename(path) }
$VPATH.concat(Dir.glob("*/", base: __dir__).map { |folder| "$(srcdir)/#{folder.chop}" })
create_makefile("profiler/profiler_native")

headers = Dir.glob("**/*.h", base: __dir__).map { |path| "$(srcdir)/#{path}" }
File.write("Makefile", "\n$(OBJS): #{headers.join(" ")}\n", mode: "a")
# On a newer Ruby or another system, a failure to compile leaves profiling off, and does not fail the install.
File.write("Makefile", ".IGNORE:\n", mode: "a") unless platform.supported? || ENV["PROFILER_STRICT"] == "1"
