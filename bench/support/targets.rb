# frozen_string_literal: true

# What our figures must be.
class Targets
  # The figure `name` must stand in `relation` to `limit`. `basis` says where a limit that was measured comes from.
  Target = Struct.new(:name, :relation, :limit, :basis) do
    def verdict(figure)
      holds = figure.values_at(:value, :low, :high).compact.map { |value| value.public_send(relation, limit) }
      return "within noise" if holds.uniq.size > 1

      "#{holds.first ? "met" : "missed"}#{" (too few rounds for an interval)" if figure[:count] && !figure[:low]}"
    end
  end

  AT_MOST = {
    "compute" => 1.01, "allocate" => 1.01, "RDoc" => 1.01, "Rails CPU" => 1.01, "Rails time per request" => 1.01,
    "Rails p99" => 1.01, "switch" => 1.03, "syscalls" => 1.05, "compute at 1 ms" => 1.04,
    "long_loop" => 1.05, "fiber_switch" => 1.05, "Falcon CPU" => 1.02,
    "Rails CPU, with memory" => 1.03, "parse, with memory" => 1.06,
    "10,000 parked fibers, longest hold of the GVL" => 10, "One sample over a bare walk, as often" => 2,
    "One sample over a bare walk, in a loop" => 2, "Objects allocated while sampling" => 0,
    "Longest hold of the GVL in a flush" => 10, "Extra memory on Rails, peak" => 10, "Memory growth" => 1,
    "Memory at ten times the stacks" => 10, "Memory at ten times the threads" => 10,
    "Memory at ten times the depth" => 10, "with_labels" => 1, "with_trace" => 1,
    "Worst CPU error" => 7, "Worst wall error" => 7, "Worst time lost or invented" => 10,
    "Worst CPU error at 1 ms" => 7, "Worst wall error at 1 ms" => 7, "Worst time lost or invented at 1 ms" => 10
  }.freeze
  WRITE = "Stop and write"

  def initialize(results)
    @results = results
    @gvl_hooks = Gem::Version.new(results.ruby[/[\d.]+/]) >= Gem::Version.new("3.2")
  end

  # Those whose figure was measured, in the order of the figures.
  def to_a
    measured = @results.figures.keys.select { |name| @results[name] }
    (fixed + relative).group_by(&:name).values_at(*measured).compact.flatten
  end

  private

  def fixed
    limits = AT_MOST.merge("1,000 parked threads" => @gvl_hooks ? 1.02 : 1.05)
    limits["Idle worker"] = @gvl_hooks ? 0.05 : 0.2
    limits.merge!("Rails CPU" => 1.02, "Rails time per request" => 1.02, "Rails p99" => 1.1) unless @gvl_hooks
    limits.map { |name, limit| Target.new(name, :<=, limit) } << Target.new("Samples per CPU second at 1 ms", :>=, 900)
  end

  def relative
    [
      share_of("syscalls", %w[vernier], 4), share_of("syscalls", %w[rperf], 4),
      share_of(WRITE, %w[rperf pf2], 20), share_of(WRITE, %w[stackprof], 1)
    ].compact
  end

  def share_of(name, peers, divisor)
    best = peers.select { |peer| @results[name, peer] }.min_by { |peer| @results[name, peer][:value] } or return
    basis = "#{"1/#{divisor} of " if divisor > 1}#{Contenders::TITLES[best]}'s"
    Target.new(name, :<=, @results[name, best][:value] / divisor, basis)
  end
end
