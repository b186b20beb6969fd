# frozen_string_literal: true

desc "Regenerate the protobuf-c code from profile.proto"
task :proto do
  Dir.chdir("ext/profiler/pprof") do
    sh "protoc-c --c_out=. profile.proto"
    Dir.glob("profile.pb-c.[ch]").each do |path|
      File.write(path, "// clang-format off\n// NOLINTBEGIN\n#{File.read(path)}// NOLINTEND\n")
    end
  end
end
