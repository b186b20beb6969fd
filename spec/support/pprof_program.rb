# frozen_string_literal: true

# Builds a C program from spec/fuzz with the parts of the extension that need no Ruby.
module PprofProgram
  EXTENSION = File.expand_path("../../ext/profiler", __dir__)
  SOURCES = Dir.glob("#{EXTENSION}/{base,pprof}/*.c")

  def self.command(compiler, name, output, *flags)
    [compiler, "-std=gnu11", "-g", "-fno-sanitize-recover=all", *flags, "-I#{EXTENSION}",
     File.expand_path("../fuzz/#{name}.c", __dir__), *SOURCES, "-lprotobuf-c", "-lz", "-o", output]
  end
end
