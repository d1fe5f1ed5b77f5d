# Joins page/ into one C++ string. A page opened from disk cannot import modules, so the scripts
# become one, without their imports; that needs their top-level names to differ.
set(page_folder "${CMAKE_CURRENT_LIST_DIR}/page")
set(page_scripts dom format data table chart changes findings loads profile steps compare race overview metric run case main)
list(TRANSFORM page_scripts REPLACE ".+" "${page_folder}/\\0.js")

if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(page "${CMAKE_CURRENT_BINARY_DIR}/page/page.inc")
  add_custom_command(OUTPUT "${page}"
    COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${page}" -P "${CMAKE_CURRENT_LIST_FILE}"
    DEPENDS "${CMAKE_CURRENT_LIST_FILE}" "${page_folder}/index.html" "${page_folder}/style.css"
            ${page_scripts}
    VERBATIM)
  target_sources(userbench_present PRIVATE "${page}")
  target_include_directories(userbench_present PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/page")
  return()
endif()

set(script "")
foreach(file IN LISTS page_scripts)
  file(READ "${file}" source)
  string(REGEX REPLACE "\nimport {[^;]*;" "" source "\n${source}")
  string(REPLACE "\nexport " "\n" source "${source}")
  string(APPEND script "${source}")
endforeach()
file(READ "${page_folder}/style.css" style)
file(READ "${page_folder}/index.html" html)
string(REPLACE "/* style.css */" "${style}" html "${html}")
string(REPLACE "/* scripts */" "${script}" html "${html}")
file(WRITE "${OUTPUT}" "R\"page(${html})page\"\n")
