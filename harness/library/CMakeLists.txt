userbench_part(tracer USES trace LINKS Threads::Threads
  SOURCES tracer/appending_file.cpp tracer/chrome_tracer.cpp tracer/event_bytes.cpp
          tracer/identity.cpp tracer/record.cpp tracer/shared_log.cpp tracer/switches.cpp
          tracer/time_summary.cpp tracer/timeline_trace.cpp tracer/tracer_state.cpp)

userbench_part(core USES protocol tracer LINKS ${CMAKE_DL_LIBS} Threads::Threads
  SOURCES counting/callgrind_parser.cpp counting/collect_callgrind.cpp
          counting/counting_process.cpp counting/counting_server.cpp counting/function_counts.cpp
          counting/function_names.cpp counting/toolchain.cpp
          fuzzer/fuzzer.cpp
          timer/compare_table.cpp timer/libtorch.cpp timer/measurement.cpp timer/samples.cpp
          timer/save_results.cpp timer/task_spec.cpp timer/timer.cpp)
add_library(userbench::core ALIAS userbench_core)

find_program(USERBENCH_VALGRIND valgrind)
find_path(USERBENCH_VALGRIND_INCLUDE_DIR valgrind/callgrind.h)
if(USERBENCH_VALGRIND_INCLUDE_DIR)
  target_include_directories(userbench_core SYSTEM PRIVATE ${USERBENCH_VALGRIND_INCLUDE_DIR})
else()
  message(STATUS "Valgrind's headers were not found, so userbench will not count instructions")
endif()
set_property(SOURCE counting/toolchain.cpp PROPERTY COMPILE_DEFINITIONS
  USERBENCH_BUILD_COMPILER="${CMAKE_CXX_COMPILER}"
  USERBENCH_BUILD_VALGRIND="$<$<BOOL:${USERBENCH_VALGRIND}>:${USERBENCH_VALGRIND}>")

if(USERBENCH_WITH_TORCH)
  userbench_part(torch USES core LINKS cpptrace::cpptrace
    SOURCES profiler/allocation_watch.cpp profiler/kineto_source.cpp profiler/model_map.cpp
            profiler/module_finder.cpp profiler/native_stack.cpp profiler/packed_inputs.cpp
            profiler/profile_notes.cpp profiler/profile_session.cpp profiler/profiler.cpp
            profiler/recorder.cpp profiler/script_frames.cpp profiler/thread_log.cpp
            tensors/copies.cpp tensors/fuzzed_tensor.cpp tensors/pool_allocator.cpp)
  add_library(userbench::torch ALIAS userbench_torch)
  target_link_libraries(userbench_torch PUBLIC "$<BUILD_INTERFACE:${TORCH_LIBRARIES}>")

  add_library(userbench-pool MODULE tensors/pool_library.cpp tensors/pool_allocator.cpp)
  userbench_target_defaults(userbench-pool)
  target_link_libraries(userbench-pool PRIVATE userbench_os c10)
  set_target_properties(userbench-pool PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
endif()
