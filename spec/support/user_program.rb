# frozen_string_literal: true

require "open3"
require "tmpdir"

# Runs Ruby as a user of the gem would, in a process of its own.
module UserProgram
  ROOT = File.expand_path("../..", __dir__)
  TIMEOUT_SECONDS = 240

  # `Work.any_name` burns CPU under a frame of that name.
  WORK = <<~'RUBY'
    module Work
      def self.method_missing(name)
        instance_eval("def #{name} = burn", __FILE__, __LINE__)
        send(name)
      end

      def self.burn(deadline = cpu + 0.06)
        while (used = cpu) < deadline || used > deadline + 0.01 # as in Workload.burn
          deadline = used + 0.02 if used > deadline
        end
      end

      def self.cpu = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
    end
  RUBY

  # Returns stdout, stderr and the status. Give the environment as `env`.
  def capture(*command, env: {}, **options)
    Open3.capture3(env, "timeout", "--kill-after=5", TIMEOUT_SECONDS.to_s, *command, **options)
  end

  # Returns stdout, and fails the example unless the command succeeds.
  def run!(...)
    output, errors, status = capture(...)
    expect(status).to be_success, "#{status}\n#{output}#{errors}"
    output
  end

  def run_ruby(script, *arguments, **options)
    run!(RbConfig.ruby, "-W:no-experimental", "-I", File.join(ROOT, "lib"), "-e", script, *arguments, **options)
  end

  # Runs `setup`, then profiles `script`.
  def profile_of(setup, script)
    Dir.mktmpdir do |folder|
      run_ruby("#{WORK}\n#{setup}\nProfiler.profile(out: 'out.pb.gz', interval_ms: 2) do\n#{script}\nend",
               chdir: folder)
      Profiler::Profile.load(File.join(folder, "out.pb.gz"))
    end
  end

  # Every combination of those labels that was seen under `Work.<name>`.
  def labels_under(profile, name, *keys)
    samples = profile.samples.select { |sample| sample.frames.any? { |frame| frame.name == "Work.#{name}" } }
    samples.map { |sample| sample.labels.values_at(*keys) }.uniq
  end
end
