userbench_part(base LINKS simdjson::simdjson
  SOURCES encoding.cpp errors.cpp escaping.cpp json.cpp json_text.cpp ranges.cpp shell.cpp
          statistics.cpp text.cpp text_table.cpp units.cpp)
target_include_directories(userbench_base SYSTEM PRIVATE ${RapidJSON_INCLUDE_DIRS})
