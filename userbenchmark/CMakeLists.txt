userbench_part(suites USES microbench model_specs
  SOURCES suite.cpp microbenchmark/planning.cpp
          cpu/accuracy.cpp cpu/knobs.cpp cpu/launches.cpp cpu/matrix.cpp
          cpu/model_choice.cpp cpu/plan.cpp cpu/refusals.cpp cpu/styles.cpp)

if(USERBENCH_WITH_TORCH)
  userbench_part(workloads USES model_runtime
    SOURCES workloads.cpp cpu/model_steps.cpp cpu/reference.cpp)

  find_package(benchmark 1.8 CONFIG QUIET)
  if(benchmark_FOUND)
    userbench_part(google_benchmark LINKS benchmark::benchmark
      SOURCES microbenchmark/google_benchmark.cpp)
  else()
    message(STATUS "Google Benchmark was not found, so the suite 'operators' will be unsupported")
    userbench_part(google_benchmark SOURCES microbenchmark/no_google_benchmark.cpp)
  endif()
  userbench_part(microbenchmarks USES google_benchmark model_runtime
    SOURCES microbenchmark/libraries.cpp microbenchmark/measuring.cpp)
endif()

# userbench_suite(FOLDER [SOURCE...]) registers a suite of microbenchmarks. Its plan.cpp defines
# FOLDER::suite() and its cases.cpp FOLDER::run_case(). Other sources join the first.
function(userbench_suite folder)
  set(sources plan.cpp ${ARGN})
  list(TRANSFORM sources PREPEND "${folder}/")
  target_sources(userbench_suites PRIVATE ${sources})
  if(USERBENCH_WITH_TORCH)
    target_sources(userbench_microbenchmarks PRIVATE ${folder}/cases.cpp)
  endif()
  set(registered "${registered}USERBENCH_SUITE(${folder})" PARENT_SCOPE)
endfunction()

set(registered "")
userbench_suite(operators catalog.cpp)
userbench_suite(optim)
userbench_suite(instruction_count)

set_property(SOURCE suite.cpp PROPERTY COMPILE_DEFINITIONS "USERBENCH_SUITES=${registered}")
if(USERBENCH_WITH_TORCH)
  target_compile_definitions(userbench_microbenchmarks PRIVATE "USERBENCH_SUITES=${registered}")
endif()
