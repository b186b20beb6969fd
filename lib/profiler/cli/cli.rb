# frozen_string_literal: true

require "optparse"
require_relative "../../profiler"
require_relative "commands/annotate"
require_relative "commands/attach"
require_relative "commands/diff"
require_relative "commands/doctor"
require_relative "commands/ps"
require_relative "commands/run"
require_relative "commands/serve"
require_relative "commands/summarize"
require_relative "commands/version"
require_relative "console"

module Profiler
  # The `profiler` executable: picks the command, and turns each failure into one line and an exit status.
  class CLI
    COMMANDS = {
      "run" => Run, "report" => Summarize, "annotate" => Annotate, "diff" => Diff, "serve" => Serve,
      "ps" => Ps, "attach" => AttachTo, "doctor" => Doctor, "version" => Version
    }.freeze

    def initialize
      @console = Console.new($stdout, $stderr)
    end

    # Returns the exit status.
    def call(arguments)
      name, *rest = arguments
      dispatch(name, rest)
    rescue UsageError, OptionParser::ParseError => e
      help = ["profiler", (name if COMMANDS.key?(name.to_s)), "--help"].compact.join(" ")
      @console.failure("#{e.message.lines.first&.chomp} (see `#{help}`)", USAGE)
    rescue Errno::EPIPE
      Signalled.status("PIPE")
    rescue Error, SystemCallError => e
      @console.failure(e.message, FAILURE)
    rescue Interrupt
      Signalled.status("INT")
    end

    private

    def dispatch(name, arguments)
      case name
      when nil then raise UsageError, "name a command: #{COMMANDS.keys.join(", ")}"
      when "-h", "--help", "help" then arguments.empty? ? overview : dispatch(arguments.first, ["--help"])
      when "-v", "--version" then dispatch("version", arguments)
      else COMMANDS.fetch(name) { raise UsageError, "unknown command: #{name}" }.new(@console).call(arguments)
      end
    end

    def overview
      commands = COMMANDS.map { |name, command| "  #{name.ljust(10)}#{command.new(@console).purpose}" }
      @console.print(<<~TEXT)
        Usage: profiler COMMAND [options]

        #{commands.join("\n")}

        Start with `profiler run -- ruby script.rb`. Each command has its own --help.
      TEXT
      SUCCESS
    end
  end
  private_constant :CLI
end
