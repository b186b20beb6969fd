# Shared by the scripts in this folder. Sourcing it moves to the checkout's root.

set -euo pipefail
CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/profiler
export PATH=$cache/bin:$PATH
# These scripts must not run inside the bundle of whoever called them.
unset RUBYOPT RUBYLIB BUNDLE_GEMFILE BUNDLE_BIN_PATH BUNDLER_SETUP BUNDLER_VERSION

say() { echo "profiler: $*" >&2; }
die() { say "$@"; exit 1; }
has() { command -v "$1" >/dev/null; }
has_header() { echo "#include <$1>" | cc -E - >/dev/null 2>&1; }
has_node24() { has node && node -e 'process.exit(parseInt(process.versions.node) >= 24 ? 0 : 1)'; }
cores() { getconf _NPROCESSORS_ONLN; }

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || { echo "$output" >&2; return 1; }
}

# Puts the development gems and tools in reach. PROFILER_RUBY=3.4 picks that Ruby from the cache.
use_development_tools() {
  PATH=$cache/node/bin:$PWD/node_modules/.bin:$PATH
  if [[ -n ${PROFILER_RUBY:-} ]]; then
    local name=ruby-$PROFILER_RUBY${PROFILER_TOOLS:+-tools}
    PATH=$cache/ruby-$PROFILER_RUBY/bin:$PATH
    unset GEM_HOME GEM_PATH
    # A Gemfile for each Ruby gives each its own lock file.
    export BUNDLE_GEMFILE=$PWD/tmp/gemfiles/$name.gemfile BUNDLE_WITHOUT=tools:lint
    mkdir -p tmp/gemfiles
    echo 'eval_gemfile "../../Gemfile"' >"$BUNDLE_GEMFILE"
    if [[ -n ${PROFILER_TOOLS:-} ]]; then
      # In a folder of their own, or the other specs' programs would load the newer default gems that Rails brings.
      export GEM_HOME=$cache/$name BUNDLE_WITHOUT=lint
      mkdir -p "$GEM_HOME"
    fi
  fi
  GEM_HOME=$(ruby -e 'print File.writable?(Gem.dir) ? Gem.dir : Gem.user_dir')
  export GEM_HOME
}

# Compiles with Ruby and make alone, and prints the build folder. Each Ruby and each set of switches has its own.
compile_extension() {
  local folder configuration
  folder=tmp/build/$(ruby --disable-gems -e 'print RUBY_VERSION')
  folder+=${PROFILER_STRICT:+-strict}${PROFILER_PORTABLE:+-portable}${PROFILER_SANITIZE:+-$PROFILER_SANITIZE}
  configuration=$({
    ruby --disable-gems -rrbconfig -e 'puts RbConfig.ruby'
    find ext -name '*.[ch]' | sort
    cat ext/profiler/extconf.rb
    has_header elfutils/libdwfl.h && echo libdw
    true
  } | cksum)
  mkdir -p "$folder"
  (
    cd "$folder"
    if has flock; then flock 9; fi
    if [[ $(cat configuration 2>/dev/null) != "$configuration" ]]; then
      say "configuring the extension"
      rm -f ./*.o
      quietly ruby ../../../ext/profiler/extconf.rb || exit 1
      echo "$configuration" >configuration
    fi
    make -q profiler_native."$(sed -n 's/^DLLIB = .*\.//p' Makefile)" >/dev/null 2>&1 && exit
    say "compiling the extension"
    quietly make -j"$(cores)"
  ) 9>"$folder/lock" || die "the extension did not build"
  echo "$folder"
}
