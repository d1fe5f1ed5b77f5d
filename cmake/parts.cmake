function(userbench_target_defaults target)
  target_include_directories(${target} PRIVATE
    "${PROJECT_SOURCE_DIR}/harness" "${PROJECT_SOURCE_DIR}/harness/library/include" "${PROJECT_SOURCE_DIR}")
  # Leaving members out of a designated initializer is how we ask for their defaults.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wconversion -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers)
  target_link_libraries(${target} PRIVATE fmt::fmt $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
    $<BUILD_INTERFACE:unordered_dense::unordered_dense> $<BUILD_INTERFACE:Boost::headers>)
endfunction()

# Headers take longer to compile than our code does, so a target's sources are compiled as one file.
# Two of them therefore cannot have a private name in common.
function(userbench_compile_as_one target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# userbench_part(NAME [FOLDER DIR] SOURCES ... [USES PART...] [LINKS LIBRARY...]) makes the static
# library userbench_NAME. Sources are relative to FOLDER.
function(userbench_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "FOLDER" "SOURCES;USES;LINKS")
  if(part_FOLDER)
    list(TRANSFORM part_SOURCES PREPEND "${part_FOLDER}/")
  endif()
  list(TRANSFORM part_USES PREPEND userbench_)
  add_library(userbench_${name} STATIC ${part_SOURCES})
  userbench_target_defaults(userbench_${name})
  userbench_compile_as_one(userbench_${name})
  target_include_directories(userbench_${name} INTERFACE
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/harness/library/include>")
  target_compile_features(userbench_${name} PUBLIC cxx_std_20)
  target_link_libraries(userbench_${name} PUBLIC ${part_USES} PRIVATE ${part_LINKS})
endfunction()
