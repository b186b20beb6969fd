# frozen_string_literal: true

desc "Run the sampler under ThreadSanitizer, on the Ruby that runs rake"
task :races, %i[seconds seed] do |_task, arguments|
  require "etc"

  folder = File.expand_path("tmp/races/#{RUBY_VERSION}")
  extconf = File.expand_path("ext/profiler/extconf.rb")
  mkdir_p "#{folder}/lib/profiler"
  sh({ "PROFILER_SANITIZE" => "thread" }, RbConfig.ruby, extconf, chdir: folder, out: File::NULL)
  # Ruby unwinds with __builtin_longjmp, which would overflow the sanitizer's shadow stack.
  flags = "ARCH_FLAG=--param tsan-instrument-func-entry-exit=0"
  sh "make", "-j#{Etc.nprocessors}", flags, chdir: folder, out: File::NULL
  cp_r Dir["lib/*"], "#{folder}/lib"
  rm_rf Dir["#{folder}/lib/profiler/[0-9]*"]
  cp "#{folder}/profiler_native.so", "#{folder}/lib/profiler"

  # Ruby itself is not instrumented, but its GVL is made of pthread locks, which the sanitizer sees.
  options = "handle_segv=0:report_thread_leaks=0"
  sh({ "LD_PRELOAD" => `cc -print-file-name=libtsan.so`.chomp, "TSAN_OPTIONS" => options, "RUBYOPT" => nil },
     RbConfig.ruby, "--disable-gems", "-I#{folder}/lib", "spec/hazards/fixtures/races.rb",
     arguments[:seconds] || "20", *arguments[:seed])
end
