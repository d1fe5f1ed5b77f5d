userbench_part(suites USES run
  SOURCES suite.cpp
          cpu/accuracy.cpp cpu/launches.cpp cpu/matrix.cpp cpu/model_choice.cpp cpu/plan.cpp
          cpu/refusals.cpp cpu/styles.cpp
          microbenchmark/benchmark_flags.cpp microbenchmark/driver.cpp
          microbenchmark/native_report.cpp microbenchmark/options.cpp microbenchmark/planning.cpp)

if(USERBENCH_WITH_TORCH)
  userbench_part(worker_halves USES model_runtime
    SOURCES workloads.cpp
            cpu/worker/model_steps.cpp cpu/worker/reference.cpp
            microbenchmark/worker/libraries.cpp microbenchmark/worker/measuring.cpp)
  find_package(benchmark 1.8 CONFIG QUIET)
  if(benchmark_FOUND)
    target_sources(userbench_worker_halves PRIVATE microbenchmark/worker/google_benchmark.cpp)
    target_link_libraries(userbench_worker_halves PRIVATE benchmark::benchmark)
  else()
    message(STATUS "Google Benchmark was not found, so the suite 'operators' will be unsupported")
    target_sources(userbench_worker_halves PRIVATE microbenchmark/worker/no_google_benchmark.cpp)
  endif()
endif()

# userbench_suite(FOLDER [SOURCE...]) registers a suite of microbenchmarks. Its plan.cpp defines
# FOLDER::suite() and its cases.cpp FOLDER::run_case(). Other sources join the first.
function(userbench_suite folder)
  set(sources plan.cpp ${ARGN})
  list(TRANSFORM sources PREPEND "${folder}/")
  target_sources(userbench_suites PRIVATE ${sources})
  if(USERBENCH_WITH_TORCH)
    target_sources(userbench_worker_halves PRIVATE ${folder}/cases.cpp)
  endif()
  set(registered "${registered}USERBENCH_SUITE(${folder})" PARENT_SCOPE)
endfunction()

set(registered "")
userbench_suite(operators catalog.cpp)
userbench_suite(optim)
userbench_suite(instruction_count)

set_property(SOURCE suite.cpp PROPERTY COMPILE_DEFINITIONS "USERBENCH_SUITES=${registered}")
if(USERBENCH_WITH_TORCH)
  target_compile_definitions(userbench_worker_halves PRIVATE "USERBENCH_SUITES=${registered}")
endif()
