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

userbench_tests(unit-tests LINKS userbench_experiment userbench_suites SOURCES
  unit/compare_test.cpp
  unit/config_test.cpp
  unit/experiment_test.cpp
  unit/false_alarm_test.cpp
  unit/profile_test.cpp
  unit/results_test.cpp
  unit/runner_test.cpp
  unit/stats_test.cpp
  unit/system_test.cpp
  unit/text_test.cpp)

if(USERBENCH_WITH_TORCH)
  userbench_tests(torch-tests LINKS userbench_torch userbench_profile SOURCES torch/recorder_test.cpp)

  add_executable(model-probe torch/model_probe.cpp)
  userbench_target_defaults(model-probe)
  target_link_libraries(model-probe PRIVATE userbench_workloads)
  target_compile_options(model-probe PRIVATE -O0)
endif()
