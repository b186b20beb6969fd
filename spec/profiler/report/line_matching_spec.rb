# frozen_string_literal: true

RSpec.describe "matching lines across versions of a file" do
  include_context "with built profiles"

  # Each line of the method is its text, or its text and the time spent there. The method begins after `above` lines.
  def version(name, root, *lines, above: 0, recorded: true)
    path = "#{root}/app/cart.rb"
    texts = [*Array.new(above, "#"), "def total", *lines.map { Array(_1).first }]
    record("#{name}.pb.gz", comments: recorded ? [source_comment(path, texts)] : []) do
      lines.each_with_index do |(_, time), at|
        frame = { name: "Cart#total", file: path, first_line: above + 1, line: above + 2 + at }
        spend(time, "running", [frame]) if time
      end
    end
  end

  def changes
    lines = json_of("diff", "a.pb.gz", "b.pb.gz")[:cpu][:lines]
    lines.map { |line| [line[:line] || "was #{line[:was_line]}", line[:change] / ms(1)] }
  end

  def rows(*names)
    json_of("report", *names.map { "#{_1}.pb.gz" })[:application][:cpu].then { places(_1) }.map { _1.first(2) }
  end

  it "blames a line that was added above a method's work, and nothing else" do
    version("a", "/ci/1", ["work", 950])
    version("b", "/home/x", "# Check first.", ["check", 400], ["work", 950], above: 5)
    expect(changes).to eq [[8, 400]]
    expect(output_of("diff", "a.pb.gz", "b.pb.gz")).to match(%r{Lines that changed most\n.*\n.*app/cart.rb:8\n\n})
  end

  it "follows a line that was edited in place, and gives no number to one that is gone" do
    version("a", "/x", ["work(1)", 100], ["rest", 50], ["old", 300])
    version("b", "/x", ["work(5)", 500], ["rest", 50])
    expect(changes).to eq [[2, 400], ["was 4", -300]]
  end

  it "tells equal lines apart by their order, and leaves them out if their number changed" do
    version("a", "/x", ["work", 100], ["work", 200])
    version("b", "/x", "#", ["work", 100], ["work", 700])
    expect(changes).to eq [[4, 500]]
    version("b", "/x", ["work", 500], ["work", 100], ["work", 200])
    expect(changes).to be_empty
  end

  it "compares only methods where a profile has no record of the lines" do
    version("a", "/x", ["work", 950], recorded: false)
    version("b", "/x", ["check", 400], ["work", 950])
    expect(changes).to be_empty
    expect(output_of("diff", "a.pb.gz", "b.pb.gz")).to include("+400 ms", "Cart#total", "Lines are not compared")
  end

  [%w[/srv/releases/1 /srv/releases/2 /srv/releases/3], %w[/srv/blue /srv/green /srv/teal]].each do |roots|
    it "gives a line one row in a report over #{roots.join(", ")}" do
      version("a", roots[0], ["work", 200], ["old", 50])
      version("b", roots[1], ["work", 200], above: 3)
      version("c", roots[2], ["fresh", 400], "#", ["work", 200])
      expect(rows("a", "b", "c")).to eq [["#{roots[2]}/app/cart.rb:4", 600], ["#{roots[2]}/app/cart.rb:2", 400],
                                         ["#{roots[0]}/app/cart.rb:3", 50]]
      expect(json_of("report", "a.pb.gz", "b.pb.gz", "c.pb.gz")[:methods].size).to eq 1
    end
  end

  it "joins the releases of older profiles only while no method has moved" do
    { "a" => 0, "b" => 0, "c" => 4 }.each do |name, above|
      version(name, "/srv/releases/#{name}1", ["work", 200], above:, recorded: false)
    end
    expect([rows("a", "b").map(&:last), rows("a", "c").map(&:last)]).to eq [[400], [200, 200]]
  end
end
