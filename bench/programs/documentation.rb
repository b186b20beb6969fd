# frozen_string_literal: true

# The RDoc that came with Ruby, whatever else is installed.
Gem::Specification.find_all_by_name("rdoc").min_by(&:version).activate

require "rbconfig"
require "rdoc/rdoc"
require "tmpdir"

# RDoc, documenting files of the standard library.
module Documentation
  def self.generate(*patterns)
    Dir.mktmpdir do |directory|
      Dir.chdir(RbConfig::CONFIG["rubylibdir"]) do
        RDoc::RDoc.new.document(["--quiet", "--op", File.join(directory, "doc"), *Dir.glob(patterns)])
      end
    end
  end
end
