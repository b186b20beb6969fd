# frozen_string_literal: true

desc "Fuzz the pprof reader under AddressSanitizer and UBSan (needs clang and libFuzzer)"
task :fuzz, %i[seconds seed] do |_task, arguments|
  require "zlib"
  require_relative "../spec/support/pprof_program"
  require_relative "../spec/support/random_profile"

  mkdir_p "tmp/fuzz/corpus"
  20.times do |seed|
    bytes = RandomProfile.new(seed).builder.to_bytes
    File.binwrite("tmp/fuzz/corpus/seed-#{seed}", seed < 2 ? Zlib.gzip(bytes) : bytes)
  end
  sh(*PprofProgram.command(ENV.fetch("CLANG", "clang"), "pprof_fuzzer", "tmp/fuzz/pprof_fuzzer", "-O1",
                           "-fsanitize=fuzzer,address,undefined"), verbose: false)
  # With a seed of 0, libFuzzer picks one.
  sh "tmp/fuzz/pprof_fuzzer", "-max_total_time=#{Integer(arguments[:seconds] || 60)}", "-timeout=10", "-verbosity=0",
     "-seed=#{Integer(arguments[:seed] || 0)}", "-print_final_stats=1", "-artifact_prefix=tmp/fuzz/", "tmp/fuzz/corpus"
end
