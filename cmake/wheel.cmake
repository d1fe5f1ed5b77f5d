# pip puts a wheel's scripts and data under one prefix, so they have the layout of an installed tree.
set_target_properties(userbench PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS userbench RUNTIME DESTINATION "${SKBUILD_SCRIPTS_DIR}")
set_target_properties(userbench-hook PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS userbench-hook LIBRARY DESTINATION "${SKBUILD_DATA_DIR}/lib")
set(share "${SKBUILD_DATA_DIR}/share")
include(cmake/shared_files.cmake)
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY
  COMMAND [[${Python_EXECUTABLE}]] [[${PROJECT_SOURCE_DIR}/packaging/wheel/bundle.py]]
    [[${SKBUILD_SCRIPTS_DIR}/userbench]] [[${SKBUILD_DATA_DIR}/lib/$<TARGET_FILE_NAME:userbench-hook>]]
    [[${SKBUILD_DATA_DIR}/libexec/userbench]] [[${SKBUILD_METADATA_DIR}/licenses]])")
