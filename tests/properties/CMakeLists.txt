find_package(rapidcheck CONFIG REQUIRED)

userbench_tests(property-tests LINKS userbench_cluster rapidcheck SOURCES
  comparison_test.cpp profile_test.cpp results_test.cpp text_test.cpp)
userbench_compile_as_one(property-tests)
