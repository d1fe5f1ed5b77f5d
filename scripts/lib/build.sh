# shellcheck shell=bash
# Builds the checkout with the pinned toolchain. Everything it prints goes to stderr.

root=$(realpath -- "$(dirname -- "${BASH_SOURCE[0]}")/../..")
# shellcheck source=scripts/lib/environment.sh
source "$root/scripts/lib/environment.sh"

build_targets=(all)

# A LibTorch source file takes up to 2 GB to compile.
build_jobs() {
  awk -v cpus="$(env -u OMP_NUM_THREADS nproc)" '/^MemAvailable/ {
    jobs = int($2 / 2000000); print (jobs < 1 ? 1 : jobs < cpus ? jobs : cpus) }' /proc/meminfo
}

# use_toolchain PREFIX: puts it on PATH, and sets toolchain_arguments to what CMake needs for it.
use_toolchain() {
  local prefix=$1
  # The caller's own toolchain settings must not leak into this one.
  unset CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH CPLUS_INCLUDE_PATH LIBRARY_PATH \
    LD_LIBRARY_PATH LD_PRELOAD CMAKE_PREFIX_PATH CMAKE_TOOLCHAIN_FILE TORCH_INSTALL_PREFIX
  export PATH=$prefix/bin:$PATH CCACHE_DIR=${prefix%/*}/ccache CCACHE_BASEDIR=$root
  export CCACHE_SLOPPINESS=locale # it changes only the language of messages
  # CMake's default of -O3 takes longer to compile, and a step's time is LibTorch's.
  toolchain_arguments=(-G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG"
    -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CXX_COMPILER="$prefix/bin/x86_64-conda-linux-gnu-g++"
    -DCMAKE_CXX_COMPILER_LAUNCHER="$prefix/bin/ccache" -DCMAKE_COMPILE_WARNING_AS_ERROR=ON
    -DCMAKE_PROJECT_INCLUDE="$root/scripts/lib/relative_paths.cmake")
}

configure_and_compile() {
  local build=$1
  use_toolchain "$2"
  shift 2
  if [[ ! -e $build/.configured ]]; then
    say "configuring $build"
    cmake --fresh -S "$root" -B "$build" "${toolchain_arguments[@]}" \
      "$@" >"$build/configure.log" 2>&1 || {
      cat -- "$build/configure.log" >&2
      die "CMake failed"
    }
    touch -- "$build/.configured"
  fi
  [[ $(ninja -C "$build" -n "${build_targets[@]}" 2>&1) == *"no work to do"* ]] && return
  say "building"
  NINJA_STATUS='[%f/%t, about %W left] ' ninja -C "$build" -j "$(build_jobs)" "${build_targets[@]}" </dev/null >&2 ||
    die "the build failed"
}

# ensure_build NAME PREFIX [CMAKE_ARGUMENT...]: prints the folder of an up-to-date Release build.
ensure_build() {
  local name=$1 build
  shift
  build=$root/.build/$name-$(printf '%s\n' "$root" "$@" | short_hash)
  mkdir -p -- "$build" 2>/dev/null || die "cannot create $build; the checkout must be writable"
  with_lock "$build/.lock" configure_and_compile "$build" "$@" || exit
  echo "$build"
}

# Prints the CMake arguments that add the ONNX Runtime engine, a line each, after installing it.
onnxruntime_arguments() {
  local own package
  own=$(ensure_environment "$root/environment-onnxruntime.yml") || exit
  echo -DUSERBENCH_WITH_ONNXRUNTIME=ON
  for package in onnxruntime ONNX Protobuf absl utf8_range; do
    echo "-D${package}_DIR=$own/lib/cmake/${package/Proto/proto}"
  done
}

# Builds the tests as well, exports USERBENCH_BUILD, and puts the development tools on PATH.
enter_development_environment() {
  local prefix tools lines onnxruntime
  require_supported_host
  prefix=$(ensure_environment "$root/environment.yml") || exit
  tools=$(ensure_environment "$root/environment-dev.yml") || exit
  lines=$(onnxruntime_arguments) || exit
  mapfile -t onnxruntime <<<"$lines"
  USERBENCH_BUILD=$(ensure_build test "$prefix" -DUSERBENCH_BUILD_TESTS=ON "${onnxruntime[@]}" \
    -DCatch2_DIR="$tools/lib/cmake/Catch2" -Drapidcheck_DIR="$tools/share/rapidcheck/cmake") || exit
  export USERBENCH_BUILD USERBENCH_PREFIX=$prefix PATH=$tools/bin:$prefix/bin:$PATH PYTHONNOUSERSITE=1
  export USERBENCH_TOOLS=$tools
}

# sanitized_build TARGET...: in the development environment, prints the folder of a build without
# LibTorch in which any finding of ASan or UBSan is fatal. It has libFuzzer's hooks too, which is why
# Clang compiles it: the tests and the fuzzer then share one build.
sanitized_build() {
  local build_targets=("$@") host=x86_64-conda-linux-gnu flags
  flags="--no-default-config --target=$host --gcc-toolchain=$USERBENCH_PREFIX"
  flags+=" --sysroot=$USERBENCH_PREFIX/$host/sysroot -w -D_GLIBCXX_ASSERTIONS"
  flags+=" -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all"
  ensure_build sanitized "$USERBENCH_PREFIX" -DUSERBENCH_WITH_TORCH=OFF -DUSERBENCH_BUILD_TESTS=ON \
    -DCMAKE_CXX_COMPILER="$USERBENCH_TOOLS/bin/clang++-22" -DCMAKE_CXX_FLAGS="$flags" \
    -DCMAKE_CXX_FLAGS_RELEASE="-O0 -g1 -fdebug-compilation-dir=." \
    -DCMAKE_EXE_LINKER_FLAGS="-Wl,-rpath,$USERBENCH_PREFIX/lib" \
    -DCatch2_DIR="$USERBENCH_TOOLS/lib/cmake/Catch2" \
    -Drapidcheck_DIR="$USERBENCH_TOOLS/share/rapidcheck/cmake"
}
