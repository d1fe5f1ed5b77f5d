find_package(Catch2 3 CONFIG REQUIRED)

function(userbench_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 tests "" "" "SOURCES;LINKS")
  add_executable(${name} ${tests_SOURCES})
  userbench_target_defaults(${name})
  target_link_libraries(${name} PRIVATE ${tests_LINKS} Catch2::Catch2WithMain)
  # Tests are quick to run and slow to optimise.
  target_compile_options(${name} PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

userbench_tests(unit-tests LINKS userbench_doctor userbench_history userbench_suites
  userbench_tuning SOURCES
  unit/compare_test.cpp
  unit/config_test.cpp
  unit/experiment_test.cpp
  unit/false_alarm_test.cpp
  unit/flops_test.cpp
  unit/instances_test.cpp
  unit/machine_test.cpp
  unit/nights_test.cpp
  unit/page_pool_test.cpp
  unit/profile_test.cpp
  unit/results_test.cpp
  unit/runner_test.cpp
  unit/search_test.cpp
  unit/stats_test.cpp
  unit/system_test.cpp
  unit/text_test.cpp
  unit/tracer_test.cpp)

# A program of its own, as counting starts it again under Valgrind.
userbench_tests(timer-tests LINKS userbench::core SOURCES
  timer/callgrind_test.cpp timer/fuzzer_test.cpp timer/timer_test.cpp)
add_executable(timer-probe timer/probe.cpp)
userbench_target_defaults(timer-probe)
target_link_libraries(timer-probe PRIVATE userbench::core)
target_compile_options(timer-probe PRIVATE -O0)

add_subdirectory(fuzz)
add_subdirectory(properties)

# The tracer is compiled again, as ThreadSanitizer sees only what it has instrumented.
get_target_property(tracer_sources userbench_tracer SOURCES)
list(TRANSFORM tracer_sources PREPEND "${PROJECT_SOURCE_DIR}/harness/")
add_executable(tracer-stress tracer/stress.cpp ${tracer_sources})
userbench_target_defaults(tracer-stress)
target_link_libraries(tracer-stress PRIVATE userbench_trace)
userbench_tests(pool-stress SOURCES unit/page_pool_test.cpp ../harness/system/page_pool.cpp)
foreach(stress tracer-stress pool-stress)
  target_compile_options(${stress} PRIVATE -fsanitize=thread -O1 -g1)
  target_link_options(${stress} PRIVATE -fsanitize=thread)
endforeach()

find_package(benchmark CONFIG REQUIRED)
add_executable(tracer-benchmark benchmarks/tracer_benchmark.cpp)
userbench_target_defaults(tracer-benchmark)
target_link_libraries(tracer-benchmark PRIVATE userbench::core benchmark::benchmark)
add_executable(timer-benchmark benchmarks/timer_benchmark.cpp)
userbench_target_defaults(timer-benchmark)
target_link_libraries(timer-benchmark PRIVATE userbench::core benchmark::benchmark)

if(USERBENCH_WITH_TORCH)
  add_executable(profiler-benchmark benchmarks/profiler_benchmark.cpp)
  userbench_target_defaults(profiler-benchmark)
  target_link_libraries(profiler-benchmark PRIVATE userbench::torch)

  userbench_tests(torch-tests LINKS userbench::torch SOURCES torch/profiler_test.cpp)

  userbench_tests(torch-timer-tests LINKS userbench::torch SOURCES torch/timer_test.cpp)

  add_executable(model-probe torch/model_probe.cpp)
  userbench_target_defaults(model-probe)
  target_link_libraries(model-probe PRIVATE userbench_workloads)
  target_compile_options(model-probe PRIVATE -O0)
endif()
