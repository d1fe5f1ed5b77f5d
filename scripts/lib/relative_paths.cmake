# __FILE__ and debug information would hold the checkout's path, so that a clone in another folder
# could not use what ccache holds. This writes both as they are seen from the build folder.
add_compile_options("-ffile-prefix-map=${CMAKE_SOURCE_DIR}=../.." "-ffile-prefix-map=${CMAKE_BINARY_DIR}=.")
