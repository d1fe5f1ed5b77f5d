include(suites.cmake)

userbench_suite(cpu accuracy.cpp torchbench_flags.cpp)
userbench_suite(cuda)
userbench_suite(command)
userbench_suite(serve capacity.cpp planning.cpp queue_model.cpp service.cpp streams.cpp)
userbench_suite(generate figures.cpp)
userbench_suite(operators catalog.cpp)
userbench_suite(optim)
userbench_suite(instruction_count)

userbench_part(suites USES run
  SOURCES suite.cpp ${suite_sources}
          microbenchmark/driver.cpp microbenchmark/native_report.cpp
          microbenchmark/options.cpp microbenchmark/planning.cpp)
if(USERBENCH_WITH_TORCH)
  userbench_part(worker_halves USES libtorch_engine model_runtime
    SOURCES microbenchmark/worker.cpp ${worker_sources})
endif()

userbench_programs(userbench "${PROJECT_BINARY_DIR}")
