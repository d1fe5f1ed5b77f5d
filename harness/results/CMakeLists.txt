userbench_part(results USES trace LINKS simdjson::simdjson
  SOURCES documents.cpp metrics.cpp new_run.cpp result.cpp settings.cpp
          other_tools/google_benchmark.cpp other_tools/timed_runs.cpp other_tools/torchbench.cpp
          tree/journal.cpp tree/parsing.cpp tree/reading.cpp tree/repeated_runs.cpp
          tree/result_file.cpp tree/run_store.cpp)
set_source_files_properties(new_run.cpp PROPERTIES
  COMPILE_DEFINITIONS USERBENCH_VERSION="${PROJECT_VERSION}")
