userbench_part(abilities USES input protocol SOURCES libtorch/abilities.cpp onnxruntime/abilities.cpp)

if(USERBENCH_WITH_TORCH)
  userbench_part(libtorch_engine USES abilities torch
    SOURCES libtorch/microbenchmarks.cpp libtorch/torch_worker.cpp)
  target_compile_definitions(userbench_libtorch_engine PRIVATE
    USERBENCH_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
    USERBENCH_BUILD_TYPE="$<CONFIG>")
  find_package(benchmark 1.8 CONFIG QUIET)
  if(benchmark_FOUND)
    target_sources(userbench_libtorch_engine PRIVATE libtorch/google_benchmark.cpp)
    target_link_libraries(userbench_libtorch_engine PRIVATE benchmark::benchmark)
  else()
    message(STATUS "Google Benchmark was not found, so the suite 'operators' will be unsupported")
    target_sources(userbench_libtorch_engine PRIVATE libtorch/no_google_benchmark.cpp)
  endif()
endif()

if(USERBENCH_WITH_ONNXRUNTIME)
  userbench_part(onnxruntime_engine FOLDER onnxruntime USES abilities model_specs topology
    LINKS onnxruntime::onnxruntime ONNX::onnx_proto protobuf::libprotobuf
    SOURCES draws.cpp elements.cpp inputs.cpp onnx_file.cpp onnx_worker.cpp
            recording.cpp sessions.cpp)
  # conda-forge's package has its headers below the folder that its CMake target names.
  get_target_property(onnxruntime_headers onnxruntime::onnxruntime INTERFACE_INCLUDE_DIRECTORIES)
  target_include_directories(userbench_onnxruntime_engine SYSTEM PRIVATE
    "${onnxruntime_headers}/core/session")
  add_executable(userbench-onnxruntime-worker ../worker/onnxruntime_main.cpp ../worker/malloc_start.cpp)
  userbench_target_defaults(userbench-onnxruntime-worker)
  target_link_libraries(userbench-onnxruntime-worker PRIVATE userbench_onnxruntime_engine)
endif()
