if(USERBENCH_WITH_TORCH)
  userbench_part(libtorch_engine USES torch worker_halves
    SOURCES libtorch/build_info.cpp libtorch/torch_worker.cpp)
  target_compile_definitions(userbench_libtorch_engine PRIVATE
    USERBENCH_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
    USERBENCH_BUILD_TYPE="$<CONFIG>")
endif()
