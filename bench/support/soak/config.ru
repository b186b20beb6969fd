# frozen_string_literal: true

require_relative "../../../examples/rails/application"

# Gives each request labels never seen before and threads of its own, and forks when asked.
class Churn
  def initialize(app)
    @app = app
  end

  def call(env)
    labelled do
      next fork_and_wait if env["PATH_INFO"] == "/fork"

      Thread.new { Array.new(500, &:to_s) }.join
      Thread.new { sleep }.tap { Thread.pass }.kill.join
      @app.call(env)
    end
  end

  private

  def labelled(&)
    # Bundler defines the bare module, with its version, as it reads the gemspec.
    return yield unless defined?(Profiler.with_labels)

    id = rand(1...(2**64))
    Profiler.with_labels(request: SecureRandom.uuid) { Profiler.with_trace(root_span_id: id, span_id: id, &) }
  end

  def fork_and_wait
    child = fork do
      Array.new(50_000, &:to_s)
      exit!(0)
    end
    status = Process.wait2(child).last
    raise "a forked child ended with #{status}" unless status.success?

    system("true", exception: true)
    [200, {}, []]
  end
end

# The soak asks for a collection before it reads memory.
trap("IO") { GC.start }

use Churn
run Shop::Application.tap(&:initialize!)
