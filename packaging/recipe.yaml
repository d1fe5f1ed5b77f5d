# rattler-build build --recipe packaging/recipe.yaml --channel conda-forge
package:
  name: userbench
  version: 0.2.0

source:
  path: ..

build:
  number: 0
  script:
    - cmake -S . -B build -G Ninja $CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release -DUSERBENCH_WITH_ONNXRUNTIME=ON -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_PREFIX_PATH="$PREFIX"
    - cmake --build build --parallel "$CPU_COUNT"
    - cmake --install build

requirements:
  build:
    - gxx_linux-64 15.*
    - sysroot_linux-64 2.28.*
    - cmake
    - ninja
  host:
    - libtorch 2.13.* cpu_mkl*
    - benchmark
    - cli11
    - cpptrace
    - fmt
    - indicators
    - libboost-headers
    - libhwloc
    - libonnx
    - libprotobuf
    - nlohmann_json
    - onnxruntime-cpp 1.24.* *cpu*
    - rapidjson
    - simdjson
    - unordered_dense
    - valgrind
    - yaml-cpp
    - zlib
  run:
    - libtorch 2.13.* cpu_mkl*
    - benchmark
    - cpptrace
    - libonnx
    - onnxruntime-cpp 1.24.* *cpu*
    # For timeit, instruction counts and --allocator.
    - gxx_impl_linux-64 15.*
    - valgrind
    - gperftools
    - jemalloc
    # For find_package(userbench).
    - zlib

tests:
  - script:
      - userbench run cpu --model resnet18 -b 1 --nwarmup 1 --niter 1

about:
  summary: Benchmarks and profiles PyTorch models on LibTorch
