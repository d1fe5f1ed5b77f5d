# What it takes to build and run userbench.
name: userbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libtorch=2.13.0=cpu_mkl*
  - gxx_linux-64=15.3.0
  - sysroot_linux-64=2.28
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  - benchmark=1.9.5
  - cli11=2.7.2
  - cpptrace=1.0.4
  - fmt=12.1.0
  - gperftools=2.18
  - indicators=2.3
  - jemalloc=5.3
  - libboost-headers=1.91.0
  - libhwloc=2.15
  - nlohmann_json=3.12.0
  - rapidjson=1.1
  - simdjson=4.6
  - unordered_dense=4.8
  - valgrind=3.27
  - yaml-cpp=0.8.0
  - zlib=1.3
