userbench_part(fuzz_parsers USES studies
  SOURCES callgrind.cpp flags.cpp protocol.cpp trace.cpp)

userbench_tests(replay-tests LINKS userbench_fuzz_parsers userbench-registry SOURCES replay_test.cpp)
target_compile_definitions(replay-tests PRIVATE
  USERBENCH_FUZZ_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")

# It links only in the build of scripts/fuzz, but the linter reads it in any.
add_executable(fuzzer EXCLUDE_FROM_ALL main.cpp)
userbench_target_defaults(fuzzer)
target_link_libraries(fuzzer PRIVATE userbench_fuzz_parsers userbench-registry)
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  # The other parts take longer to optimise than their tests take to run.
  foreach(part base trace core)
    target_compile_options(userbench_${part} PRIVATE -O1)
  endforeach()
  # No parser is there, and the hooks would slow the tests' simulations several times over.
  foreach(part analysis studies tracer)
    target_compile_options(userbench_${part} PRIVATE -fno-sanitize=fuzzer-no-link)
  endforeach()
endif()
