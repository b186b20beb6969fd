# frozen_string_literal: true

RSpec.describe "whose code a report takes a file for" do
  include_context "with built profiles"

  def origins(*arguments) = report(*arguments)[:methods].to_h { _1.values_at(:name, :origin) }
  def groups(*arguments) = report(*arguments)[:groups].map { [_1[:name], _1[:totals][:cpu] / ms(1)] }

  it "follows what the process recorded, and guesses only for other files" do
    comments = ["#profiler gems /opt/x/store", "#profiler stdlib /opt/rb/lib", "#profiler file - /me/gems/shop-2/a.rb",
                "#profiler file - /me/lib/profiler/b.rb", "#profiler file - /me/bundle/ruby/3.4.0/gems/c-1.0/c.rb"]
    record(comments:) do
      ["gem /opt/x/store/rack-3.1/rack.rb", "stdlib /opt/rb/lib/set.rb", "shop /me/gems/shop-2/a.rb",
       "named /me/lib/profiler/b.rb", "standalone /me/bundle/ruby/3.4.0/gems/c-1.0/c.rb", "guessed /y/gems/d-1/d.rb",
       "gemspec /var/lib/gems/3.1.0/specifications/rake-13.0.gemspec"].each { spend(10, "running", ["#{_1}:1"]) }
    end
    expect(origins).to eq("gem" => "gem", "stdlib" => "stdlib", "shop" => "app", "named" => "app",
                          "standalone" => "gem", "guessed" => "gem", "gemspec" => "gem")
    expect(groups("--by", "gem").to_h).to include("rack" => 10, "(standard library)" => 10, "(application)" => 20)
  end

  it "calls only a template a template" do
    record do
      %w[/app/views/a.html.erb /app/shop.gemspec].each { spend(10, "running", [{ name: _1[1..], file: _1, line: 3 }]) }
    end
    expect(text).to include("a.html.erb:3 (template)", "shop.gemspec:3 (top level)")
  end

  context "when the program is a gem" do
    let(:command) do
      [gem_frame("Linter::CLI#run", "linter"), "<top (required)> /usr/gems/linter-1.0/exe/linter:9", "Kernel#load",
       "<top (required)> /usr/bin/linter:25", "Kernel#load", "<top (required)> /usr/gems/bundler-2.5/exe/bundle:3"]
    end

    def lint
      spend(600, "running", [gem_frame("Parser#parse", "parser"), gem_frame("Linter::Slow#check", "linter"), *command])
      spend(400, "running", ["String#gsub", gem_frame("Linter::Quick#check (block at line 3)", "linter"), *command])
    end

    it "takes that gem for the application, and ranks its classes with what they call" do
      record { lint && spend(100, "running", ["Gemfile /me/Gemfile:3", command.last]) }
      expect(report).to include(application_gem: "linter")
      expect(text).to include("Your code, by CPU time (the gem linter)")
      expect(groups("--by", "class").first(2)).to eq [["Linter::Slow", 600], ["Linter::Quick", 400]]
    end

    it "does not where the application has code, unless --app says so" do
      record { lint && spend(100, "running", ["Rule#check /me/rule.rb:3", *command]) }
      expect([places(report[:application][:cpu]), groups("--by", "class").first])
        .to eq [[["/me/rule.rb:3", 100, nil]], ["Parser", 600]]
      ["linter", "/usr/gems/linter-1.0/"].each do |choice|
        expect(groups("--app", choice, "--by", "class").first).to eq ["Linter::Slow", 600]
        expect(origins("--app", choice, "--hide-gems")).to include("Linter::Slow#check" => "app")
      end
      expect(profiler_here("report", "--app", "lint", "p.pb.gz"))
        .to match ["", /named lint; gems here: bundler, linter, parser/, 1]
    end

    it "ranks a CPU-bound run by CPU" do
      record { lint && spend(5000, "blocked", ["IO#read", *command], thread: 2) }
      expect(report[:methods].map { _1[:name] }).to start_with "Parser#parse", "String#gsub"
      expect(text.scan(/^Your code, by \w+|by self\n.*\n.*/)).to match [/by CPU/, /by waiting/, /Parser#parse/]
    end
  end
end
