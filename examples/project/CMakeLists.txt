# A project of its own that uses userbench: installed, or with -DUSERBENCH_GIT=URL from its sources.
cmake_minimum_required(VERSION 3.28)
project(uses_userbench LANGUAGES CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(USERBENCH_GIT)
  include(FetchContent)
  FetchContent_Declare(userbench GIT_REPOSITORY "${USERBENCH_GIT}" GIT_TAG origin/HEAD EXCLUDE_FROM_ALL)
  FetchContent_MakeAvailable(userbench)
else()
  find_package(userbench REQUIRED)
endif()

add_executable(time_sort time_sort.cpp)
target_link_libraries(time_sort PRIVATE userbench::core)

if(TARGET userbench::torch)
  add_executable(profile_matmul profile_matmul.cpp)
  target_link_libraries(profile_matmul PRIVATE userbench::torch)
endif()
