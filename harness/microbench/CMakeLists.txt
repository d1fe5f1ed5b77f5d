userbench_part(microbench USES runner timer
  SOURCES benchmark_flags.cpp case_runner.cpp options.cpp run.cpp snippet.cpp snippet_compiler.cpp)
