userbench_part(measurement USES base stats
  SOURCES callgrind_parser.cpp compare_table.cpp function_counts.cpp function_names.cpp fuzzer.cpp
          measurement.cpp task_spec.cpp)
