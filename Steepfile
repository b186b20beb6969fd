# frozen_string_literal: true

target :lib do
  check "lib"
  ignore "lib/profiler/off" # It defines the same classes again, to take any argument.
  signature "sig"

  library "digest"
  library "etc"
  library "fileutils"
  library "io-console"
  library "json"
  library "logger"
  library "monitor"
  library "net-http"
  library "openssl"
  library "optparse"
  library "pathname"
  library "resolv"
  library "securerandom"
  library "socket"
  library "stringio"
  library "tempfile"
  library "time"
  library "tmpdir"
  library "uri"
  library "zlib"
end
