add_library(example-plugin MODULE plugin.cpp)
add_library(example-suite MODULE suite_plugin.cpp)
foreach(plugin example-plugin example-suite)
  target_include_directories(${plugin} PRIVATE "${PROJECT_SOURCE_DIR}/harness/library/include")
  target_link_libraries(${plugin} PRIVATE ${TORCH_LIBRARIES})
  set_target_properties(${plugin} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endforeach()

add_executable(example-training-loop training_loop.cpp)
target_link_libraries(example-training-loop PRIVATE userbench::core ${TORCH_LIBRARIES})

# Lines for --profile-stack, and a quick build.
foreach(example example-plugin example-suite example-training-loop)
  target_compile_options(${example} PRIVATE -O1 -g1)
endforeach()

# scripts/check_install builds these as a project of their own. This target only shows them to the linter.
add_library(example-project OBJECT EXCLUDE_FROM_ALL project/profile_matmul.cpp project/time_sort.cpp)
target_link_libraries(example-project PRIVATE userbench::torch)
