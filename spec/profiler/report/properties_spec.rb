# frozen_string_literal: true

RSpec.describe "the report of any program" do
  include_context "with built profiles"

  def nanoseconds(text)
    number, unit = text.split
    number.to_f * { "ns" => 1, "µs" => 1e3, "ms" => 1e6, "s" => 1e9, nil => 0 }.fetch(unit)
  end

  def sum(lines) = lines.sum { |line| line[:value] }

  # Pairs of a sum of parts and its whole.
  def parts_and_wholes(data)
    [*data[:requests].map { [_1[:mean].values.sum, _1[:mean_ns]] },
     *data[:slowest_requests].map { [[_1[:split].values.sum + _1[:unseen_ns], sum(_1[:lines])].max, _1[:duration_ns]] },
     *data[:application].values.map { |lines| [sum(lines), lines.dig(0, :total).to_i] }]
  end

  # Each percentage follows its amount, and ends where the total in its heading does. A thread's are of its wall time.
  def expect_shares_of_shown_totals(text)
    text.split("\n\n").drop(1).grep_v(/\AThreads/).each do |table|
      _title, headings, *rows = table.lines
      rows.each do |row|
        row.scan(/([\d.]+ \S?s) +([\d.]+)%/) do |amount, percent|
          total = headings[0, Regexp.last_match.end(0)][/of ([\d.]+ \S?s)\z/, 1]
          # Both amounts are rounded to two digits.
          share = 100 * nanoseconds(amount) / nanoseconds(total)
          expect(percent.to_f).to be_within((0.11 * share) + 0.06).of(share)
        end
      end
    end
  end

  def expect_one_screen(text)
    expect(text.lines.map { _1.chomp.size }.max).to be <= 100
    expect(text[/.*?(?=\nHottest methods|\z)/m].lines.size).to be <= 40
  end

  def slowest(data) = data[:slowest_requests].to_h { [_1.values_at(:endpoint, :duration_ns), _1] }
  def statements(data) = data[:requests].to_h { [_1[:endpoint], _1.slice(:count, :p50_ns, :p99_ns, :mean_ns)] }

  1.upto(25) do |seed|
    it "is consistent for seed #{seed}, under any filter" do
      program = RandomProgram.new(seed)
      write_file("p.pb.gz", program.profile.to_pprof)
      whole = report("-n", "80")
      [[], *program.filters].each do |filter|
        data = report("-n", "80", *filter)
        expect(parts_and_wholes(data).select { |parts, all| parts > all }).to be_empty
        expect(data.fetch(:idle, {}).values_at(:wall_ns, :shared_ns).sum(&:to_i)).to be <= data[:totals][:wall]
        output_of("report", "p.pb.gz", *filter).tap { expect_one_screen(_1) }.then { expect_shares_of_shown_totals(_1) }
        expect(data[:notes]).to eq whole[:notes]
        expect(slowest(data).slice(*slowest(whole).keys)).to be <= slowest(whole)
        expect(statements(data)).to be <= statements(whole)
      end
    end
  end
end
