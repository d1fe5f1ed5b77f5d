# The programs find their configs and libraries by their own place, so the layout is fixed and the
# tree can move. Other packages' libraries are looked for in it first, then where the build had them.
include(CMakePackageConfigHelpers)

set(package_folder lib/cmake/userbench)
set(programs userbench userbench-hook)
if(USERBENCH_WITH_TORCH)
  list(APPEND programs userbench-worker userbench-pool)
endif()
if(USERBENCH_WITH_ONNXRUNTIME)
  list(APPEND programs userbench-onnxruntime-worker)
endif()
# CMake would otherwise pad the build's RPATH with empty entries, which mean the current folder.
set_target_properties(${programs} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN/../lib" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${programs} RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(DIRECTORY harness/library/include/userbench DESTINATION include)
set(share share)
include(cmake/shared_files.cmake)

# Exports userbench::COMPONENT, and the parts that it is made of which no earlier one has.
function(userbench_export component)
  get_target_property(whole userbench::${component} ALIASED_TARGET)
  set(parts ${whole})
  while(parts)
    list(POP_FRONT parts part)
    get_target_property(is_exported ${part} EXPORT_NAME)
    if(is_exported)
      continue()
    endif()
    string(REPLACE userbench_ internal_ name ${part})
    set_target_properties(${part} PROPERTIES EXPORT_NAME ${name})
    install(TARGETS ${part} EXPORT ${component}
      ARCHIVE DESTINATION lib/userbench INCLUDES DESTINATION include)
    get_target_property(used ${part} LINK_LIBRARIES)
    list(FILTER used INCLUDE REGEX ^userbench_)
    list(APPEND parts ${used})
  endwhile()
  set_target_properties(${whole} PROPERTIES EXPORT_NAME ${component})
  install(EXPORT ${component} NAMESPACE userbench:: DESTINATION ${package_folder})
endfunction()

userbench_export(core)
if(USERBENCH_WITH_TORCH)
  userbench_export(torch)
endif()
write_basic_package_version_file(userbench-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/userbench-config.cmake "${PROJECT_BINARY_DIR}/userbench-config-version.cmake"
  DESTINATION ${package_folder})
