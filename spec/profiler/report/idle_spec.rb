# frozen_string_literal: true

RSpec.describe "the waits that a report leaves out" do
  include_context "with built profiles"

  # What is left in the table of methods.
  def shown(*arguments)
    text("--metric", "wall", *arguments)[/by self\n.*?\n\n/m].lines.grep(/%/).map { _1.split.values_at(0, 3).join(" ") }
  end

  let(:capture) { "Open3.capture2 /usr/lib/ruby/3.1.0/open3.rb:356" }

  def read_a_child(time)
    spend(time, "blocked", ["IO#read", capture], thread: 8)
    spend(time, "blocked", ["(between samples)"], thread: 9)
  end

  it "counts the wait for a child once, at the line that asked for it" do
    record do
      spend(2000, "blocked", ["Thread#value", capture, "<main> a.rb:4"])
      read_a_child(2000)
    end
    expect([shown, places(report[:application][:waiting])])
      .to eq [["2.00 Thread#value"], [["a.rb:4", 2000, "Open3.capture2"]]]
    expect(text).to include("Left out as counted in another thread: 4.00 s in 2 threads.")
  end

  it "shows the job of a library's thread that the program waits for" do
    record do
      spend(3000, "blocked", ["Thread#join", "<main> a.rb:4"])
      spend(3000, "blocked", ["IO#read", gem_frame("Builder#make", "builder")], thread: 2)
    end
    expect(shown).to eq ["3.00 IO#read"]
  end

  it "shows a pool's job, and not its other threads' waits for one" do
    pool = gem_frame("Pool#work", "pool")
    record do
      spend(9000, "blocked", ["Kernel#sleep", "<main> a.rb:4"])
      spend(8000, "blocked", ["Process.wait", gem_frame("Builder#make", "builder"), pool], thread: 2)
      { 2 => 1000, 3 => 9000 }.each { |thread, time| spend(time, "blocked", ["Thread::Queue#pop", pool], thread:) }
    end
    expect(shown).to eq ["9.00 Kernel#sleep", "8.00 Process.wait"]
  end

  it "leaves out a library's listener that nobody waits for" do
    record do
      spend(3000, "running", ["<main> a.rb:4"])
      spend(3000, "blocked", ["IO#readpartial", gem_frame("Watcher#run", "watcher")], thread: 2)
    end
    expect(shown).to eq ["3.00 <main>"]
  end

  it "keeps a join whose time shows nowhere else" do
    record do
      spend(3000, "blocked", ["Thread#join", "<main> a.rb:4"])
      spend(3000, "blocked", ["Kernel#sleep", gem_frame("Timer#run", "timer")], thread: 2)
    end
    expect(shown).to eq ["3.00 Thread#join"]
  end

  it "keeps the wait for a child beside a busy thread that has nothing to do with it" do
    record do
      spend(2000, "blocked", ["Thread#value", capture, "<main> a.rb:4"])
      read_a_child(2000)
      spend(2500, "running", ["crunch a.rb:9"], thread: 2)
    end
    expect(shown).to eq ["2.50 crunch", "2.00 Thread#value"]
  end

  it "leaves out a library's join of the forks that run the application's code" do
    parallel = [gem_frame("Parallel.each", "parallel"), "<main> a.rb:4"]
    record do
      spend(2000, "blocked", ["Thread#value", *parallel], "pid" => 1)
      [2, 3].each do |pid|
        spend(2000, "blocked", ["Marshal.load", parallel.first, "Kernel#loop"], thread: pid, "pid" => 1)
        spend(1, "running", ["check a.rb:9", *parallel], thread: pid, "pid" => 1)
        spend(2000, "running", ["check a.rb:9", *parallel], "pid" => pid)
      end
    end
    expect(shown).to eq ["4.00 check"]
    expect(report[:idle]).to include(wall_ns: 0, shared_ns: ms(6000))
  end

  it "decides on the whole profile, whatever the filter leaves" do
    record do
      spend(1000, "running", ["poll a.rb:3", "Kernel#loop"], thread: 2)
      spend(2000, "blocked", ["Kernel#sleep", "poll a.rb:4", "Kernel#loop"], thread: 2)
    end
    expect(shown("--state", "blocked")).to eq ["2.00 Kernel#sleep"]
  end

  it "does not blame idle threads in a diff" do
    { "a" => 1000, "b" => 1400 }.each do |name, time|
      record("#{name}.pb.gz") do
        spend(time, "running", ["work a.rb:2"])
        [2, 3].each { spend(time, "blocked", ["Thread::Queue#pop", "take a.rb:8"], thread: _1) }
      end
    end
    changes = ->(*flags) { json_of("diff", *flags, "a.pb.gz", "b.pb.gz")[:wall][:methods].map { _1[:name] } }
    expect([changes.call, changes["--idle"]]).to eq [%w[work], %w[Thread::Queue#pop work]]
  end

  it "counts a real wait in Open3 once" do
    profiler("run", "-q", "-o", "p.pb.gz", "--", ruby, "-ropen3", "-e",
             'Thread.new("sleep", "1", &Open3.method(:capture2)).join')
    expect(shown.first).to match(/\A\S+ Thread#value/)
    expect(report[:idle][:shared_threads]).to eq 3
  end
end
