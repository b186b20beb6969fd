# frozen_string_literal: true

module Profiler
  # The clock, sleep and file methods that the profiler uses inside a program. Test suites stub Ruby's own for every
  # thread, ours included, and we must neither trigger those stubs nor use their fake results.
  #
  # The extension defines `now` (monotonic seconds), `time`, `time_at`, `sleep`, `pid` and `hostname`.
  module Real
    # Returns a module with these methods of `owner`. They are bound now, so stubbing them later does not affect it.
    def self.bind(owner, names)
      names.each_with_object(Module.new) do |name, copy|
        method = owner.method(name)
        copy.define_singleton_method(name) do |*list, **options, &block|
          method.call(*list, **options, &block) # steep:ignore UnannotatedEmptyCollection
        end
      end
    end

    file, directory, io = file_classes
    File = bind(file, %i[absolute_path basename binread binwrite chmod delete directory? dirname exist? expand_path
                         extname file? join lstat mtime open path realdirpath realpath rename size socket? split stat
                         symlink? writable?])
    Dir = bind(directory, %i[glob mkdir new pwd rmdir])
    IO = bind(io, %i[for_fd pipe])
    Process = bind(::Process, %i[euid kill])
    Random = bind(::Random, %i[new])
    Time = bind(::Time, %i[utc])
    Thread = bind(::Thread, %i[list pass])

    # Ruby's own Dir.children calls Dir.open, which may be stubbed.
    Dir.define_singleton_method(:children) do |path, **options|
      listing = Dir.new(path, **options)
      listing.children
    ensure
      listing&.close
    end

    # FileUtils.mkdir_p would call methods of File and Dir that may be stubbed. Raises SystemCallError.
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
