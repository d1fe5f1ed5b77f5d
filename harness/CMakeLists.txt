userbench_part(base FOLDER base
  SOURCES encoding.cpp errors.cpp escaping.cpp fields.cpp json.cpp json_text.cpp markdown.cpp
          ranges.cpp shell.cpp text.cpp text_table.cpp units.cpp)
userbench_part(system FOLDER system USES base LINKS ${CMAKE_DL_LIBS} Threads::Threads
  SOURCES allocators.cpp bounded_log.cpp cache.cpp console.cpp cpu_limits.cpp files.cpp
          input_file.cpp janitor.cpp machine.cpp memory.cpp page_pool.cpp parallel.cpp pauses.cpp
          peaks.cpp presence.cpp process.cpp procfs.cpp quick_clock.cpp saved_peaks.cpp
          scratch_folder.cpp secrets.cpp signals.cpp symbols.cpp ticks.cpp usage.cpp utc.cpp)
# The loops that find the machine's peaks must be fused and optimised in any build.
set_source_files_properties(system/peaks.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")
# A part of its own, so that a program which only traces needs no hwloc.
find_path(USERBENCH_HWLOC_INCLUDE_DIR hwloc.h)
find_library(USERBENCH_HWLOC_LIBRARY hwloc)
if(USERBENCH_HWLOC_INCLUDE_DIR AND USERBENCH_HWLOC_LIBRARY)
  userbench_part(topology FOLDER system USES system LINKS ${USERBENCH_HWLOC_LIBRARY}
    SOURCES topology.cpp)
  target_include_directories(userbench_topology SYSTEM PRIVATE ${USERBENCH_HWLOC_INCLUDE_DIR})
else()
  message(STATUS "hwloc was not found, so userbench will refuse --launcher and --cores")
  userbench_part(topology FOLDER system USES system SOURCES no_topology.cpp)
endif()
userbench_part(stats FOLDER stats LINKS $<BUILD_INTERFACE:Boost::headers>
  SOURCES drift.cpp estimate.cpp noise.cpp order.cpp pieces.cpp plateaus.cpp sequential.cpp)
userbench_part(trace FOLDER trace USES system LINKS simdjson::simdjson ZLIB::ZLIB
  SOURCES attribution.cpp chrome_events.cpp chrome_reader.cpp chrome_writer.cpp event_stream.cpp
          inputs.cpp json_window.cpp merge.cpp modules.cpp timeline.cpp trace_file.cpp
          trace_input.cpp)
userbench_part(tracer FOLDER tracer USES trace LINKS Threads::Threads
  SOURCES appending_file.cpp chrome_tracer.cpp event_bytes.cpp identity.cpp record.cpp
          shared_log.cpp switches.cpp time_summary.cpp timeline_trace.cpp tracer_state.cpp)
userbench_part(profile FOLDER profile USES trace
  SOURCES csv.cpp diff.cpp event_sums.cpp figures.cpp flame.cpp flops.cpp grouping.cpp
          key_averages.cpp module_tree.cpp operator_table.cpp profile.cpp schedule.cpp table.cpp)
userbench_part(results FOLDER results USES profile stats LINKS simdjson::simdjson
  SOURCES documents.cpp google_benchmark.cpp metrics.cpp microbenchmarks.cpp new_run.cpp outline.cpp
          reading.cpp render.cpp repeated_runs.cpp result.cpp result_file.cpp run_store.cpp
          run_time.cpp torchbench.cpp)
userbench_part(config FOLDER config USES system LINKS CLI11::CLI11 yaml-cpp::yaml-cpp
  SOURCES flags.cpp options.cpp suite_file.cpp value.cpp yaml.cpp yaml_parser.cpp)
userbench_part(protocol FOLDER protocol USES profile
  SOURCES line_reader.cpp message_text.cpp messages.cpp serve.cpp)
userbench_part(runner FOLDER runner USES config protocol results topology tracer
  LINKS indicators::indicators
  SOURCES accuracy.cpp case_stop.cpp cpu_lists.cpp disturbances.cpp harness_trace.cpp instances.cpp
          launcher.cpp outputs.cpp pacer.cpp plan.cpp profile_options.cpp progress.cpp
          remote_instances.cpp remote_worker.cpp run.cpp run_options.cpp run_record.cpp
          step_loop.cpp stopping.cpp warnings.cpp)
userbench_part(compare FOLDER compare USES config results
  SOURCES case_series.cpp causes.cpp comparison.cpp differences.cpp document.cpp evidence.cpp
          instructions.cpp judge.cpp known_noise.cpp metric_rows.cpp policy.cpp render.cpp saved.cpp
          wording.cpp)
userbench_part(experiment FOLDER experiment USES compare runner
  SOURCES ab.cpp live_pair.cpp live_side.cpp paired_test.cpp trial.cpp turns.cpp)
userbench_part(tuning FOLDER tuning USES experiment LINKS yaml-cpp::yaml-cpp
  SOURCES document.cpp referee.cpp render.cpp saved_config.cpp search.cpp tune.cpp)
userbench_part(doctor FOLDER doctor USES experiment
  SOURCES checks.cpp diagnosis.cpp resolution.cpp)
userbench_part(cluster FOLDER cluster USES compare runner
  SOURCES job_array.cpp merge.cpp resume.cpp shards.cpp slurm_request.cpp slurm_run.cpp)
userbench_part(export FOLDER export USES compare
  SOURCES formats.cpp junit.cpp tables.cpp trackers.cpp)
userbench_part(history FOLDER history USES compare
  SOURCES acknowledge.cpp changes.cpp document.cpp health.cpp history.cpp metric_history.cpp
          render.cpp)
userbench_part(report FOLDER report USES history
  SOURCES page_data.cpp score.cpp site.cpp)
include(report/page.cmake)
add_subdirectory(measurement)
add_subdirectory(timer)
add_subdirectory(microbench)
add_library(userbench::core ALIAS userbench_timer)

add_executable(userbench
  cli/ab_command.cpp cli/commands.cpp cli/compare_command.cpp cli/doctor_command.cpp
  cli/export_command.cpp cli/history_commands.cpp cli/list_command.cpp cli/main.cpp cli/man_page.cpp
  cli/merge_command.cpp cli/run_command.cpp cli/show_command.cpp cli/timeit_command.cpp
  cli/timeit_output.cpp cli/trace_command.cpp cli/tune_command.cpp)
userbench_target_defaults(userbench)
userbench_compile_as_one(userbench)
target_link_libraries(userbench PRIVATE
  userbench_cluster userbench_doctor userbench_export userbench_report userbench_suites
  userbench_tuning)

set_source_files_properties(cli/main.cpp cli/man_page.cpp results/new_run.cpp PROPERTIES
  COMPILE_DEFINITIONS USERBENCH_VERSION="${PROJECT_VERSION}")

if(USERBENCH_WITH_TORCH)
  userbench_part(torch FOLDER torch USES timer LINKS cpptrace::cpptrace
    SOURCES allocation_watch.cpp build_info.cpp copies.cpp fuzzed_tensor.cpp
            kineto_source.cpp model_map.cpp module_finder.cpp
            native_stack.cpp packed_inputs.cpp pool_allocator.cpp profile_notes.cpp
            profile_session.cpp profiler.cpp recorder.cpp script_frames.cpp thread_log.cpp)
  add_library(userbench::torch ALIAS userbench_torch)
  target_link_libraries(userbench_torch PUBLIC "$<BUILD_INTERFACE:${TORCH_LIBRARIES}>")
  set_property(SOURCE torch/build_info.cpp PROPERTY COMPILE_DEFINITIONS
    USERBENCH_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
    USERBENCH_BUILD_TYPE="$<CONFIG>")

  add_library(userbench-pool MODULE torch/pool_library.cpp torch/pool_allocator.cpp)
  userbench_target_defaults(userbench-pool)
  target_link_libraries(userbench-pool PRIVATE userbench_system c10)
  set_target_properties(userbench-pool PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

  add_executable(userbench-worker worker/main.cpp worker/torch_worker.cpp)
  userbench_target_defaults(userbench-worker)
  target_link_libraries(userbench-worker PRIVATE
    userbench_workloads userbench_microbenchmarks userbench_microbench)
endif()
