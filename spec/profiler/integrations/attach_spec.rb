# frozen_string_literal: true

require "net/http"

RSpec.describe "profiler attach, on real servers", :tools do
  include_context "with attachable programs"

  def with_server(name, *arguments, env: {})
    code = "#{BundledGems.activate(name)}load Gem.bin_path(#{name.dump}, #{name.dump})"
    pid = spawn(env, ruby, "-I", WorkerHelpers::LIB, "-e", code, "--", *arguments,
                chdir: directory, %i[out err] => path("program.log"))
    yield pid
  ensure
    Process.kill("TERM", pid) && Process.wait(pid) if pid
  end

  def await = (sleep 0.02 until yield)

  it "takes a Puma cluster into one profile, with the CPU time that its workers measured" do
    write_file("prelude.rb", WorkerHelpers::PRELUDE)
    write_file("config.ru", <<~RUBY)
      require_relative "prelude"
      require "profiler/attachable"
      class ::Page; def render = burn(0.05); end
      run ->(_env) { from = cpu; Page.new.render; [200, {}, ["\#{Process.pid} \#{cpu - from}"]] }
    RUBY
    answers = []
    with_server("puma", "-w", "2", "-t", "1:1", "--preload", "-b", "tcp://127.0.0.1:0") do |master|
      await { program_log.scan("booted in").size == 2 }
      expect(output_of("ps").scan(/puma: cluster worker \d/).sort).to eq([0, 1].map { "puma: cluster worker #{_1}" })
      port = program_log[/127\.0\.0\.1:(\d+)/, 1]
      get = -> { Net::HTTP.start("127.0.0.1", port, nil) { |http| http.get("/").body.split } }
      output, = attached_to(master, "--children", "--interval-ms", "1") do
        answers += Array.new(4) { Thread.new(&get) }.map(&:value) until answers.uniq(&:first).size == 2
      end
      expect(output).to include("profiling 3 processes")
    end

    measured = samples_in(written, "#render").group_by { |sample| sample.labels["pid"].to_s }
                                             .transform_values { |own| own.sum { _1.values[:cpu] } / 1e9 }
    expect(measured).to match(answers.group_by(&:first)
                                     .transform_values { |own| be_within(20).percent_of(own.sum { _1.last.to_f }) })
    expect([program_log, Dir.glob("*/*", base: sockets)]).to match([satisfy { !_1.match?(/WARNING|profiler:/) }, []])
  end

  it "shows the job that a Sidekiq process was already stuck in" do
    write_file("jobs.rb", <<~RUBY)
      require "profiler/attachable"
      require "profiler/sidekiq"
      class InvoiceJob
        include Sidekiq::Job
        def perform = (File.write("stuck", ""); add_up)
        def add_up = (100_000.times { } while File.exist?("stuck"))
      end
      Sidekiq.configure_server { |config| config.on(:startup) { InvoiceJob.perform_async } }
    RUBY
    socket = File.join(sockets, "redis")
    redis = spawn("redis-server", "--port", "0", "--unixsocket", socket, "--save", "", chdir: directory, out: File::NULL)
    await { File.socket?(socket) }
    env = { "REDIS_URL" => "unix://#{socket}", "REDIS_PROVIDER" => nil }
    with_server("sidekiq", "-r", "./jobs.rb", "-c", "2", env:) do |pid|
      await { File.exist?(path("stuck")) }
      expect(output_of("attach", pid.to_s, "--snapshot")).to match(/^  trace endpoint: InvoiceJob\n(  .*\n)*.*#add_up/)
      output_of("attach", pid.to_s, "--seconds", "0.3")
      File.delete(path("stuck"))
    end
    expect(samples_in(written, "InvoiceJob#add_up").map { |sample| sample.labels["job"] }.uniq).to eq(["InvoiceJob"])
    expect(program_log).to match(/InvoiceJob.*done/)
  ensure
    Process.kill("TERM", redis) && Process.wait(redis) if redis
  end
end
