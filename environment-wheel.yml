# What scripts/build_wheel installs: the toolchain of environment.yml, without LibTorch.
name: userbench-wheel
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64=15.3.0
  - sysroot_linux-64=2.28
  - cmake=4.4.3
  - ninja=1.13.2
  - ccache=4.14
  - cli11=2.7.2
  - fmt=12.1.0
  - indicators=2.3
  - libboost-headers=1.91.0
  - libhwloc=2.15
  - nlohmann_json=3.12.0
  - rapidjson=1.1
  - simdjson=4.6
  - unordered_dense=4.8
  - yaml-cpp=0.8.0
  - zlib=1.3
  # hwloc needs libxml2, whose other builds bring 33 MB of ICU. A later CMake needs ICU too.
  - libxml2-16=2.15.4=hbdfff7e_1
  - patchelf=0.19
  - python=3.12
  - scikit-build-core=1.1
