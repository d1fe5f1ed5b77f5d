# A second pair of programs has one more suite, to show all that adding a suite takes.
userbench_suite(sorting)
userbench_programs(with-sorting "${PROJECT_BINARY_DIR}/with-sorting"
  SUITES ${suite_sources} HALVES ${worker_sources})
