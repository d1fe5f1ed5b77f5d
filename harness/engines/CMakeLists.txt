userbench_part(abilities USES input protocol SOURCES libtorch/abilities.cpp)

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
