# frozen_string_literal: true

require_relative "profile_builder"

# Seeded profiles in the shape of real programs: threads, states, requests, tests and libraries. As in real ones, the
# samples of a short request can weigh more than it took.
class RandomProgram
  STATES = ["running", "running", "gc", "blocked", "blocked", "waiting for gvl", "waiting for cpu"].freeze
  LEAVES = %w[String#gsub Kernel#sleep IO#read Thread#join Thread::Queue#pop Kernel#require].freeze
  ENDPOINTS = ["a", "GET /users/:id", "#{"Admin::" * 15}Reports#index"].freeze
  FILTERS = [%w[--state gvl], %w[--state running], %w[--state blocked], %w[--thread 2], %w[--method M1],
             %w[--hide-gems], ["--label", "trace endpoint=a"], %w[--label tenant=x], %w[--idle], %w[--boot]].freeze

  def initialize(seed)
    @random = Random.new(seed)
    @builder = ProfileBuilder.new(sample_types: %i[samples cpu wall requests],
                                  duration_ns: @random.rand(1..9) * (10**9))
    @work = [{}, { "tenant" => "x" }, *some(2) { { "test" => "works " * @random.rand(1..30) } }, *some(5) { request }]
    @random.rand(5..60).times { sample }
  end

  def profile = @builder.build
  def filters = FILTERS.sample(3, random: @random)

  private

  def pick(list) = list.sample(random: @random)
  def some(most, &) = Array.new(@random.rand(0..most), &)
  def time = (10**@random.rand(5.0..9.5)).round

  def request
    duration_ns = time
    labels = { "trace endpoint" => pick(ENDPOINTS) }
    @builder.sample(["(request)"], samples: 0, requests: 1, labels: labels.merge("request duration_ns" => duration_ns))
    labels.merge("slow request duration_ns" => duration_ns)
  end

  def frame
    number = @random.rand(4)
    root = pick(["/app", "/app/#{"deep/" * 20}er", "/usr/gems/lib-1.0", "/usr/lib/ruby/3.1.0"])
    "#{"Long::" * (root.size / 10)}M#{number}#call #{root}/m#{number}.rb:#{@random.rand(1..3)}"
  end

  def sample
    state = pick(STATES)
    thread = @random.rand(1..4)
    wall = time
    labels = { "thread id" => thread, "thread name" => thread == 1 ? "main" : "t", "state" => state, **pick(@work) }
    @builder.sample([*some(1) { pick(LEAVES) }, frame, *some(3) { frame }],
                    samples: 1 + (wall / 9_000_000), wall:, cpu: %w[running gc].include?(state) ? wall : 0, labels:)
  end
end
