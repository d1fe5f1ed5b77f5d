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

userbench_tests(unit-tests LINKS userbench-registry userbench_studies SOURCES
  analysis/compare_test.cpp analysis/cycles_test.cpp analysis/paired_test.cpp
  base/statistics_test.cpp base/text_test.cpp
  library/tracer_test.cpp
  os/input_test.cpp os/page_pool_test.cpp os/scattering_test.cpp os/system_test.cpp
  results/results_test.cpp
  run/instances_test.cpp run/outputs_test.cpp run/pacing_test.cpp run/resolver_test.cpp
  run/trends_test.cpp
  studies/bisect_test.cpp studies/doctor_test.cpp studies/experiment_test.cpp studies/search_test.cpp
  studies/standings_test.cpp studies/turns_test.cpp
  studies/untouched_runs_test.cpp
  trace/flops_test.cpp trace/profile_test.cpp
  userbenchmark/serving_test.cpp)

# These run for longer than they take to optimise. In one program with the other tests, the linker
# would give them those tests' unoptimised copies of the standard library's templates.
userbench_tests(simulation-tests LINKS userbench-registry userbench_studies SOURCES
  analysis/false_alarm_test.cpp analysis/nights_test.cpp)
target_compile_options(simulation-tests PRIVATE -O2)

find_package(rapidcheck CONFIG REQUIRED)
userbench_tests(property-tests LINKS userbench-registry userbench_studies rapidcheck SOURCES
  analysis/comparison_properties.cpp base/text_properties.cpp results/results_properties.cpp
  trace/profile_properties.cpp)
userbench_compile_as_one(property-tests)

# A program of its own, as counting starts it again under Valgrind.
userbench_tests(timer-tests LINKS userbench::core SOURCES
  library/callgrind_test.cpp library/fuzzer_test.cpp library/timer_test.cpp)
add_executable(timer-probe library/timer_probe.cpp)
userbench_target_defaults(timer-probe)
target_link_libraries(timer-probe PRIVATE userbench::core)
target_compile_options(timer-probe PRIVATE -O0)

add_subdirectory(fuzz)
add_subdirectory(userbenchmark)

# The tracer is compiled again, as ThreadSanitizer sees only what it has instrumented.
get_target_property(tracer_sources userbench_tracer SOURCES)
list(TRANSFORM tracer_sources PREPEND "${PROJECT_SOURCE_DIR}/harness/library/")
add_executable(tracer-stress library/tracer_stress.cpp ${tracer_sources})
userbench_target_defaults(tracer-stress)
target_link_libraries(tracer-stress PRIVATE userbench_trace)
userbench_tests(pool-stress SOURCES os/page_pool_test.cpp ../harness/os/memory/page_pool.cpp)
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

  userbench_tests(torch-tests LINKS userbench::torch SOURCES library/profiler_test.cpp)

  userbench_tests(torch-timer-tests LINKS userbench::torch SOURCES library/torch_timer_test.cpp)

  add_executable(model-probe models/model_probe.cpp)
  userbench_target_defaults(model-probe)
  target_link_libraries(model-probe PRIVATE userbench_worker_halves)
  target_compile_options(model-probe PRIVATE -O0)
endif()
