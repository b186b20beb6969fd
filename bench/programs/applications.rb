# frozen_string_literal: true

require "stringio"

# Real programs, on the calling thread. Each method loads and warms up one, and gives a lambda that does a round of it.
module Applications
  module_function

  def rdoc
    require_relative "documentation"
    Documentation.generate("tsort.rb")
    lambda do
      $stdout = StringIO.new # RDoc lists the links that it cannot resolve
      Documentation.generate("fileutils.rb", "resolv.rb", "uri/*.rb")
    ensure
      $stdout = STDOUT
    end
  end

  def rexml
    require "rexml/document"
    items = Array.new(200) { |id| %(<item id="#{id}"><name>Item #{id}</name><price>#{id}.50</price></item>) }
    text = "<items>#{items.join}</items>"
    -> { REXML::Document.new(text).get_elements("//price").sum { |price| price.text.to_f } }
  end

  def json
    require "json"
    text = JSON.generate(Array.new(3000) { |id| { id:, name: "Item #{id}", tags: %w[a b c], about: "text " * 40 } })
    -> { JSON.parse(text) }
  end

  def rails
    ENV.update("RAILS_ENV" => "production", "PROFILER_ENABLED" => "false")
    require_relative "../../examples/rails/application"
    require_relative "../support/shoppers"
    client = Rack::MockRequest.new(Shop::Application.tap(&:initialize!))
    visit = -> { Shoppers::PATHS.each { |path| client.get(path).ok? or raise "GET #{path} failed" } }
    40.times { visit.call }
    visit
  end
end
