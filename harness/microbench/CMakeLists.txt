userbench_part(microbench USES runner timer
  SOURCES case_runner.cpp options.cpp run.cpp snippet.cpp snippet_compiler.cpp)
