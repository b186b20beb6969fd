# frozen_string_literal: true

# Runs beside an installed gem, and fails unless its profiles are right. The argument is a profile of RDoc.
require "profiler"
require "zlib"

# What zconf.h gives for a stream with the default settings.
DEFLATE_BYTES = 256 * 1024

def cpu_ns = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond)
def wall_ns = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

def burn(start = cpu_ns)
  20_000.times.sum while cpu_ns - start < 1_000_000_000
  cpu_ns - start
end

def nap(start = wall_ns)
  sleep 1
  wall_ns - start
end

def time_under(profile, name, type)
  profile.samples.select { |sample| sample.frames.any? { _1.name.start_with?(name) } }.sum { _1.values.fetch(type) }
end

def check(what, share, range)
  puts format("  %<what>s: %<percent>.1f%%", what:, percent: 100 * share)
  abort "That is outside #{range}." unless range.cover?(share)
end

rdoc = Profiler::Profile.load(ARGV.fetch(0))
check("RDoc's CPU under RDoc's methods", time_under(rdoc, "RDoc::", :cpu).fdiv(rdoc.totals[:cpu]), 0.5..1)

burnt = slept = nil
profile = Profiler.profile do
  sleeper = Thread.new { nap }
  burnt = burn
  slept = sleeper.value
end
check("A loop's CPU, against its clock", time_under(profile, "Object#burn", :cpu).fdiv(burnt), 0.9..1.1)
check("A sleep's wall time, against its clock", time_under(profile, "Object#nap", :wall).fdiv(slept), 0.9..1.1)

exit if RUBY_VERSION.match?(/\A3\.2\.[0-2]\z/) # These refuse an allocation hook.

kept = nil
heap = Profiler.profile(heap: true) { kept = "x" * 20_000_000 }
check("A String's live bytes, against its size", heap.totals[:inuse_space].fdiv(kept.bytesize), 0.98..1.02)
# Ruby does not count this memory as the object's, so only the hooks on malloc can find it.
heap = Profiler.profile(heap: true) { kept = Array.new(100) { Zlib::Deflate.new } }
check("zlib's live bytes, against its header", heap.totals[:inuse_space].fdiv(kept.size * DEFLATE_BYTES), 0.9..1.1)
