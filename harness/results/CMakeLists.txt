userbench_part(results USES trace LINKS simdjson::simdjson
  SOURCES documents.cpp metrics.cpp microbenchmarks.cpp new_run.cpp result.cpp
          other_tools/google_benchmark.cpp other_tools/torchbench.cpp
          tree/outline.cpp tree/reading.cpp tree/repeated_runs.cpp tree/result_file.cpp
          tree/run_store.cpp tree/run_time.cpp)
set_source_files_properties(new_run.cpp PROPERTIES
  COMPILE_DEFINITIONS USERBENCH_VERSION="${PROJECT_VERSION}")
