# Defines userbench::core, and userbench::torch where LibTorch is found. Asking for the component
# `core` alone leaves LibTorch out, and asking for `torch` requires it.
include(CMakeFindDependencyMacro)
find_dependency(fmt CONFIG)
find_dependency(simdjson CONFIG)
find_dependency(Threads)
find_dependency(ZLIB)
include("${CMAKE_CURRENT_LIST_DIR}/core.cmake")
set(userbench_core_FOUND TRUE)

if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/torch.cmake" AND NOT TARGET userbench::torch
   AND NOT userbench_FIND_COMPONENTS STREQUAL "core")
  find_package(cpptrace CONFIG QUIET)
  find_package(Torch CONFIG QUIET)
  if(cpptrace_FOUND AND Torch_FOUND)
    include("${CMAKE_CURRENT_LIST_DIR}/torch.cmake")
    target_link_libraries(userbench::torch INTERFACE ${TORCH_LIBRARIES})
  endif()
endif()
if(TARGET userbench::torch)
  set(userbench_torch_FOUND TRUE)
endif()

foreach(userbench_component IN LISTS userbench_FIND_COMPONENTS)
  if(userbench_FIND_REQUIRED_${userbench_component} AND NOT userbench_${userbench_component}_FOUND)
    set(userbench_FOUND FALSE)
    set(userbench_NOT_FOUND_MESSAGE "There is no userbench::${userbench_component}. The components are core and torch; \
torch needs a userbench built with USERBENCH_WITH_TORCH, and LibTorch and cpptrace on CMAKE_PREFIX_PATH.")
  endif()
endforeach()
