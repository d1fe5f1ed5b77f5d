find_package(rapidcheck CONFIG REQUIRED)

userbench_tests(property-tests LINKS userbench_cluster rapidcheck SOURCES
  comparison_test.cpp profile_test.cpp results_test.cpp text_test.cpp)
set_target_properties(property-tests PROPERTIES UNITY_BUILD ON)
