# frozen_string_literal: true

require_relative "hazard"

# It has to wait for the ten seconds that a client is given, so only `rake hazards` runs it.
RSpec.describe "Silent clients of an attachable process", if: Hazard::LONG do
  include_context "with attachable programs"

  it "are dropped if they say nothing, stop reading or are suspended, and keep what had arrived" do
    program = start_program
    silent = client_of(program)
    deaf = client_that_stopped_reading(program)
    in_background("attach", program.pid.to_s) do |_input, output, waiter|
      output.gets
      Process.kill("STOP", waiter.pid)
      program.await("!Profiler.running?")
      Process.kill("CONT", waiter.pid)
      expect([output.read, waiter.value]).to match([include("gave up on a client that was silent"), be_success])
    end
    expect([silent.read, samples_in(written, "#idle")]).to match([nil, be_any])
    expect(deaf.socket.gets.split.last.to_i).to be > deaf.socket.read.bytesize
  end
end
