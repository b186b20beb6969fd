AllCops:
  TargetRubyVersion: 3.1
  NewCops: enable
  SuggestExtensions: false

inherit_mode:
  merge:
    - Exclude

# Steep reads `#: Type`.
Layout/LeadingCommentSpace:
  AllowSteepAnnotation: true
  AllowRBSInlineAnnotation: true

Layout/LineLength:
  Max: 120

Style/StringLiterals:
  EnforcedStyle: double_quotes

Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes

# mkmf is configured through global variables.
Style/GlobalVars:
  Exclude:
    - "**/extconf.rb"

Style/Documentation:
  AllowedConstants: [Profiler]
  Exclude:
    - "spec/**/*"

# Ruby 2.6 must be able to parse the files that users require.
Naming/BlockForwarding:
  Exclude: &old_syntax
    - "lib/profiler.rb"
    - "lib/profiler/*.rb"
    - "lib/profiler/off/*.rb"

Style/ArgumentsForwarding:
  Exclude: *old_syntax

Metrics/AbcSize:
  Max: 25

Metrics/BlockLength:
  Exclude:
    - "spec/**/*_spec.rb"

Metrics/ClassLength:
  Max: 150

Metrics/CyclomaticComplexity:
  Max: 10

Metrics/MethodLength:
  Max: 18
  CountAsOne: [array, hash, heredoc]

Metrics/ModuleLength:
  Max: 150

Metrics/ParameterLists:
  CountKeywordArgs: false

Metrics/PerceivedComplexity:
  Max: 10
