# frozen_string_literal: true

module Gems
  # The platforms and the RubyGems version by which RubyGems and Bundler choose a precompiled gem.
  module Platforms
    # Each gem's platform, and zig's name for it. glibc 2.17 is as old as CentOS 7.
    # The platforms say "gnu", because RubyGems lets a bare "linux" gem match musl too.
    TRIPLES = {
      "x86_64-linux-gnu" => "x86_64-linux-gnu.2.17", "aarch64-linux-gnu" => "aarch64-linux-gnu.2.17",
      "x86_64-linux-musl" => "x86_64-linux-musl", "aarch64-linux-musl" => "aarch64-linux-musl"
    }.freeze
    # An older RubyGems cannot tell musl from glibc, so it must choose the source gem.
    RUBYGEMS = ">= 3.3.22"
  end
end
