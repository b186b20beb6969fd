# frozen_string_literal: true

require "json"

RSpec.describe "The names of frames", :collector do
  include UserProgram

  # Each piece of code waits and works at one line, under a label of its own.
  let(:program) { <<~'RUBY' }
    require "erb"
    require "json"
    require "profiler"
    def spend(kind) = Profiler.with_labels(kind:) { sleep(0.03) && (seen = Profiler.stats[:samples]; nil until Profiler.stats[:samples] > seen + 5) }
    module Lender; def lent = spend(:borrowed); end
    module Loud; refine(String) { def shout = spend(:refined) }; end
    using Loud
    class Invoice
      define_method(:tax) { spend(:defined) }
      define_method(:borrowed, Lender.instance_method(:lent))
      def first = [1].each { spend(:block) }
      def apply(path) = instance_eval(File.read(path), path)
      def render = ERB.new("\n<% spend(:template) %>").tap { _1.filename = "app/views/bill.html.erb" }.result(binding)
    end
    tasks = [-> { spend(:import) },
             -> { spend(:export) }]
    File.write("discounts.rb", "\n\nspend(:evaluated)")
    File.write("loaded.rb", "spend(:top_level)")
    profile = Profiler.profile(interval_ms: 1) do
      Invoice.new.then { [_1.tax, _1.borrowed, _1.first, _1.apply("discounts.rb"), _1.render] }
      "a".shout
      tasks.each(&:call)
      load "./loaded.rb"
      Thread.new { spend(:thread) }.join
    end
    rows = profile.samples.select { _1.labels["kind"] }.filter_map do |sample|
      at = sample.frames.index { _1.name == "Object#spend" } or next
      frame = sample.frames[at + 1]
      [sample.labels["kind"], "#{frame.name} at #{File.basename(frame.file)}:#{frame.line}", sample.labels["thread name"]]
    end
    puts JSON.generate(rows.uniq)
  RUBY

  # Returns the names of all frames of `script`, in which `pause` waits until it has been sampled.
  def names_in(setup, script)
    profile = profile_of(<<~RUBY, script)
      require "profiler"
      def pause = Profiler.stats[:samples].then { |seen| nil until Profiler.stats[:samples] > seen + 5 }
      #{setup}
    RUBY
    profile.samples.flat_map(&:frames).map(&:name).uniq
  end

  it "takes only the names that Action View and Tilt generate for templates" do
    methods = %w[backfill__20240101 backfill__20240101_120000 _backfill__20240101 camera__tilt_45]
    templates = { "_a_html_erb__1234567_890" => "a.html.erb", "_b_json_rb___1234567_890" => "b.json.rb",
                  "__tilt_1234" => "inline.rb" }
    files = methods.to_h { [_1, "jobs.rb"] }.merge(templates)
    names = names_in(%(#{files}.each { |name, file| Object.class_eval("def \#{name} = pause", file) }),
                     files.keys.join("\n"))
    expect(names).to include(*methods.map { "Object##{_1}" }, *templates.values)
  end

  it "tells a module's singleton methods from its instance methods, even once a module is prepended to it" do
    names = names_in(<<~RUBY, "shared; Kernel.own; mixed_in; Tools.own")
      module Kernel; def shared = pause; def self.own = pause; end
      module Tools; def mixed_in = pause; def self.own = pause; end
      include Tools
      [Kernel, Tools].each { _1.prepend(Module.new) }
    RUBY
    expect(names).to include("Kernel#shared", "Kernel.own", "Tools#mixed_in", "Tools.own")
  end

  it "tells each kind of code apart, whether it runs or waits" do
    rows = Dir.mktmpdir do |folder|
      File.write(File.join(folder, "names.rb"), program)
      JSON.parse(run!(RbConfig.ruby, "-I#{UserProgram::ROOT}/lib", "names.rb", chdir: folder))
    end

    expect(rows).to contain_exactly(
      ["defined", "Invoice#tax at names.rb:9", "main"],
      ["borrowed", "Invoice#borrowed at names.rb:5", "main"],
      ["block", "Invoice#first (block at line 11) at names.rb:11", "main"],
      ["evaluated", "Invoice#apply (eval discounts.rb) at discounts.rb:3", "main"],
      ["template", "app/views/bill.html.erb at bill.html.erb:2", "main"],
      ["refined", "String#shout (refined in Loud) at names.rb:6", "main"],
      ["import", "block in <main> (names.rb:15) at names.rb:15", "main"],
      ["export", "block in <main> (names.rb:16) at names.rb:16", "main"],
      ["top_level", "<top (required)> (loaded.rb) at loaded.rb:1", "main"],
      ["thread", "block (2 levels) in <main> (names.rb:24) at names.rb:24", "thread at names.rb:24"]
    )
  end
end
