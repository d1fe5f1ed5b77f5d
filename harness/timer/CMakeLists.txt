userbench_part(timer USES measurement protocol results tracer LINKS ${CMAKE_DL_LIBS} Threads::Threads
  SOURCES collect_callgrind.cpp counting_process.cpp counting_server.cpp libtorch.cpp samples.cpp
          save_results.cpp timer.cpp toolchain.cpp)

find_program(USERBENCH_VALGRIND valgrind)
find_path(USERBENCH_VALGRIND_INCLUDE_DIR valgrind/callgrind.h)
if(USERBENCH_VALGRIND_INCLUDE_DIR)
  target_include_directories(userbench_timer SYSTEM PRIVATE ${USERBENCH_VALGRIND_INCLUDE_DIR})
else()
  message(STATUS "Valgrind's headers were not found, so userbench will not count instructions")
endif()
set_property(SOURCE toolchain.cpp PROPERTY COMPILE_DEFINITIONS
  USERBENCH_BUILD_COMPILER="${CMAKE_CXX_COMPILER}"
  USERBENCH_BUILD_VALGRIND="$<$<BOOL:${USERBENCH_VALGRIND}>:${USERBENCH_VALGRIND}>")
