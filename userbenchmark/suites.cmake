# userbench_suite(FOLDER [SOURCE...]) registers a suite. Its suite.cpp defines FOLDER::suite(), and
# the other sources join that. Its worker.cpp, if it has one, defines FOLDER::add_worker_half().
function(userbench_suite folder)
  set(sources suite.cpp ${ARGN})
  list(TRANSFORM sources PREPEND "${folder}/")
  set(suite_sources ${suite_sources} ${sources} PARENT_SCOPE)
  set_property(GLOBAL APPEND_STRING PROPERTY userbench_suites "USERBENCH_SUITE(${folder})")
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/worker.cpp")
    set(worker_sources ${worker_sources} ${folder}/worker.cpp PARENT_SCOPE)
    set_property(GLOBAL APPEND_STRING PROPERTY userbench_halves "USERBENCH_HALF(${folder})")
  endif()
endfunction()

# userbench_programs(NAME FOLDER [SUITES SOURCE...] [HALVES SOURCE...]) makes the targets NAME and
# NAME-worker, with every suite registered so far. The sources are those of suites that no part has.
# The programs find each other and the configs by their layout in FOLDER, wherever that is moved to.
function(userbench_programs name folder)
  cmake_parse_arguments(PARSE_ARGV 2 own "" "" "SUITES;HALVES")
  get_property(suites GLOBAL PROPERTY userbench_suites)
  get_property(halves GLOBAL PROPERTY userbench_halves)
  file(MAKE_DIRECTORY "${folder}/share/userbench")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/configs" "${folder}/share/userbench/configs" SYMBOLIC)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/harness/engines/python" "${folder}/share/userbench/python"
    SYMBOLIC)

  add_library(${name}-registry OBJECT "${PROJECT_SOURCE_DIR}/userbenchmark/registry.cpp" ${own_SUITES})
  userbench_target_defaults(${name}-registry)
  target_compile_definitions(${name}-registry PRIVATE "USERBENCH_SUITES=${suites}")

  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${name}-registry userbench_cli)
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME userbench RUNTIME_OUTPUT_DIRECTORY "${folder}/bin")

  add_library(${name}-hook MODULE "${PROJECT_SOURCE_DIR}/harness/run/commands/hook_library.cpp")
  target_compile_options(${name}-hook PRIVATE -fno-sanitize=all)
  target_link_libraries(${name}-hook PRIVATE -nodefaultlibs -fno-sanitize=all c)
  set_target_properties(${name}-hook PROPERTIES
    OUTPUT_NAME userbench-hook LIBRARY_OUTPUT_DIRECTORY "${folder}/lib")
  add_dependencies(${name} ${name}-hook)

  if(USERBENCH_WITH_TORCH)
    add_executable(${name}-worker "${PROJECT_SOURCE_DIR}/harness/worker/main.cpp"
      "${PROJECT_SOURCE_DIR}/harness/worker/malloc_start.cpp" ${own_HALVES})
    userbench_target_defaults(${name}-worker)
    target_compile_definitions(${name}-worker PRIVATE "USERBENCH_HALVES=${halves}")
    target_link_libraries(${name}-worker PRIVATE
      ${name}-registry userbench_suites userbench_worker_halves)
    set_target_properties(${name}-worker PROPERTIES
      OUTPUT_NAME userbench-worker RUNTIME_OUTPUT_DIRECTORY "${folder}/bin")
  endif()
endfunction()
