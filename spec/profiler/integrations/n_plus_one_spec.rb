# frozen_string_literal: true

# The Gemfile has Active Record for newer Rubies only.
RSpec.describe "an N+1 in Active Record", :tools, if: Gem.loaded_specs.key?("activerecord") do
  include ReportData

  it "is judged in each request, on the line that repeats, and is no batch" do
    source = <<~RUBY
      #{BundledGems.activate("activerecord", "sqlite3")}
      require "active_record"
      require "profiler/active_record"
      require "timeout"
      ActiveRecord::Base.establish_connection(adapter: "sqlite3", database: ":memory:")
      ActiveRecord::Base.lease_connection.create_table(:books) { _1.integer :sequel_id }
      class Book < ActiveRecord::Base; belongs_to :sequel, class_name: "Book"; end
      Book.insert_all((1..100).map { { sequel_id: _1 + 1 } })
      module Patch
        def select_all(*, **) = patiently { super }
        def patiently(&) = Timeout.timeout(60, &)
      end
      Book.lease_connection.class.prepend(Patch)
      def request(endpoint, &) = Profiler.with_trace(endpoint:, &)
      def look_up(id) = Book.find_by(sequel_id: id)
      def series(book) = book && series(book.sequel) # recursion
      Profiler.profile(out: "out.pb.gz") do
        request("each") { Book.find_each(batch_size: 10, &:id) }
        request("preloaded") { Book.includes(:sequel).find_each(batch_size: 10, &:sequel) }
        request("batches") { Book.in_batches(of: 10) { |some| some.maximum(:sequel_id) } }
        request("slices") { (1..100).each_slice(10) { |ids| Book.where(id: ids).to_a } }
        request("pages") { 10.times { |page| Book.limit(10).offset(10 * page).to_a } }
        request("separate") do
          #{(1..6).map { "look_up(#{_1})" }.join("\n")}
        end
        request("rare") { Book.limit(40).each(&:sequel) } # rare
        49.times { request("rare") { Book.first } }
        request("inside") { Book.find_each(batch_size: 50, &:sequel) } # inside
        request("recursive") { series(Book.find(91)) }
      end
    RUBY
    report = report_of(profile_of_file(source))
    expect(report[:queries].select { _1[:n_plus_one] }.map { _1.values_at(:endpoint, :line, :most_in_a_request) })
      .to contain_exactly(["rare", line_of(source, "rare"), 40], ["inside", line_of(source, "inside"), 100],
                          ["recursive", line_of(source, "recursion"), 10])
  end
end
