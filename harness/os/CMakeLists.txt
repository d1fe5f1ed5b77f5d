userbench_part(os USES base LINKS ${CMAKE_DL_LIBS} Threads::Threads
  SOURCES console.cpp
          files/bounded_log.cpp files/content_hash.cpp files/destinations.cpp
          files/files.cpp files/folders.cpp files/input_file.cpp files/locks.cpp
          files/marks.cpp
          machine/cpu_limits.cpp machine/machine.cpp machine/peaks.cpp machine/saved_peaks.cpp
          memory/allocators.cpp memory/children.cpp memory/memory.cpp memory/page_pool.cpp
          memory/scattering.cpp
          process/caretaker.cpp process/confinement.cpp process/parallel.cpp process/pauses.cpp process/presence.cpp
          process/process.cpp process/secrets.cpp process/signals.cpp process/symbols.cpp
          process/usage.cpp
          time/quick_clock.cpp time/ticks.cpp time/utc.cpp)
# The loops that find the machine's peaks must be fused and optimised in any build.
set_source_files_properties(machine/peaks.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")

# These two are separate parts, so that users of userbench::core need not link their libraries.
userbench_part(input USES os LINKS CLI11::CLI11 yaml-cpp::yaml-cpp
  SOURCES input/flags.cpp input/options.cpp input/value.cpp input/yaml.cpp input/yaml_parser.cpp)

find_path(USERBENCH_HWLOC_INCLUDE_DIR hwloc.h)
find_library(USERBENCH_HWLOC_LIBRARY hwloc)
if(USERBENCH_HWLOC_INCLUDE_DIR AND USERBENCH_HWLOC_LIBRARY)
  userbench_part(topology USES os LINKS ${USERBENCH_HWLOC_LIBRARY} SOURCES machine/topology.cpp)
  target_include_directories(userbench_topology SYSTEM PRIVATE ${USERBENCH_HWLOC_INCLUDE_DIR})
else()
  message(STATUS "hwloc was not found, so userbench will refuse --launcher and --cores")
  userbench_part(topology USES os SOURCES machine/no_topology.cpp)
endif()
