# frozen_string_literal: true

module Profiler
  # The clocks, sleeps and files that the profiler uses inside a program. Test suites replace Ruby's own for every
  # thread, ours included, and we must neither use up their stubs nor believe their fakes.
  #
  # The extension defines `now` (monotonic seconds), `time`, `time_at`, `sleep`, `pid` and `hostname`.
  module Real
    # A module with these methods of `owner`, bound now, so that replacing them later does not affect it.
    def self.bind(owner, names)
      names.each_with_object(Module.new) { |name, copy| copy.define_singleton_method(name, &owner.method(name)) }
    end

    file, directory, io = file_classes
    File = bind(file, %i[absolute_path basename binread binwrite chmod delete directory? dirname exist? expand_path
                         extname file? join lstat mtime open path realdirpath realpath rename size socket? split stat
                         symlink? writable?])
    Dir = bind(directory, %i[children glob mkdir pwd])
    IO = bind(io, %i[for_fd pipe])
    Process = bind(::Process, %i[euid kill])
    Random = bind(::Random, %i[new])
    Thread = bind(::Thread, %i[list pass])

    # FileUtils would call the program's File and Dir. Raises SystemCallError.
    def self.mkdir_p(path)
      return if File.directory?(path)

      parent = File.dirname(path)
      mkdir_p(parent) unless parent == path
      Dir.mkdir(path)
    rescue Errno::EEXIST
      raise unless File.directory?(path)
    end
  end
  private_constant :Real
end
