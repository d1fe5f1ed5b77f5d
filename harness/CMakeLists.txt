userbench_part(base FOLDER base
  SOURCES errors.cpp fields.cpp json.cpp ranges.cpp shell.cpp text.cpp text_table.cpp units.cpp)
userbench_part(system FOLDER system USES base LINKS ${CMAKE_DL_LIBS}
  SOURCES console.cpp cpu_limits.cpp files.cpp machine.cpp memory.cpp process.cpp procfs.cpp
          signals.cpp ticks.cpp utc.cpp)
userbench_part(stats FOLDER stats LINKS Boost::headers
  SOURCES estimate.cpp order.cpp sequential.cpp)
userbench_part(trace FOLDER trace USES system
  SOURCES chrome_writer.cpp timeline.cpp)
userbench_part(profile FOLDER profile USES trace
  SOURCES key_averages.cpp profile.cpp table.cpp)
userbench_part(results FOLDER results USES profile stats
  SOURCES documents.cpp google_benchmark.cpp metrics.cpp reading.cpp render.cpp result.cpp
          run_store.cpp torchbench.cpp)
userbench_part(config FOLDER config USES system LINKS CLI11::CLI11 yaml-cpp::yaml-cpp
  SOURCES flags.cpp options.cpp suite_file.cpp value.cpp yaml.cpp)
userbench_part(protocol FOLDER protocol USES profile
  SOURCES line_reader.cpp messages.cpp serve.cpp)
userbench_part(runner FOLDER runner USES config protocol results LINKS indicators::indicators
  SOURCES accuracy.cpp case_stop.cpp outputs.cpp plan.cpp progress.cpp remote_worker.cpp run.cpp
          run_options.cpp step_loop.cpp stopping.cpp warnings.cpp)
userbench_part(compare FOLDER compare USES config results
  SOURCES case_series.cpp causes.cpp comparison.cpp differences.cpp document.cpp evidence.cpp
          judge.cpp known_noise.cpp metric_rows.cpp policy.cpp render.cpp saved.cpp wording.cpp)
userbench_part(experiment FOLDER experiment USES compare runner
  SOURCES ab.cpp live_pair.cpp paired_test.cpp trial.cpp turns.cpp)

add_executable(userbench
  cli/ab_command.cpp cli/commands.cpp cli/compare_command.cpp cli/list_command.cpp cli/main.cpp
  cli/run_command.cpp cli/show_command.cpp)
userbench_target_defaults(userbench)
target_link_libraries(userbench PRIVATE userbench_experiment userbench_suites)

set_source_files_properties(cli/main.cpp runner/run.cpp PROPERTIES
  COMPILE_DEFINITIONS USERBENCH_VERSION="${PROJECT_VERSION}")

if(USERBENCH_WITH_TORCH)
  userbench_part(torch FOLDER torch USES trace
    SOURCES build_info.cpp recorder.cpp thread_log.cpp)
  target_link_libraries(userbench_torch PUBLIC ${TORCH_LIBRARIES})
  set_property(SOURCE torch/build_info.cpp PROPERTY COMPILE_DEFINITIONS
    USERBENCH_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
    USERBENCH_BUILD_TYPE="$<CONFIG>")

  add_executable(userbench-worker worker/main.cpp worker/torch_worker.cpp)
  userbench_target_defaults(userbench-worker)
  target_link_libraries(userbench-worker PRIVATE userbench_workloads userbench_runner)
endif()
