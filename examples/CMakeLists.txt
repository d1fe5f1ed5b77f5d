add_library(example-plugin MODULE plugin.cpp)
target_include_directories(example-plugin PRIVATE "${PROJECT_SOURCE_DIR}/harness/include")
target_link_libraries(example-plugin PRIVATE ${TORCH_LIBRARIES})
set_target_properties(example-plugin PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

add_executable(example-training-loop training_loop.cpp)
target_link_libraries(example-training-loop PRIVATE userbench::core ${TORCH_LIBRARIES})

# Lines for --profile-stack, and a quick build.
foreach(example example-plugin example-training-loop)
  target_compile_options(${example} PRIVATE -O1 -g1)
endforeach()
