add_library(example-plugin MODULE plugin.cpp)
target_include_directories(example-plugin PRIVATE "${PROJECT_SOURCE_DIR}/harness/include")
target_link_libraries(example-plugin PRIVATE ${TORCH_LIBRARIES})
set_target_properties(example-plugin PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
