userbench_part(base LINKS $<BUILD_INTERFACE:Boost::headers>
  SOURCES encoding.cpp errors.cpp escaping.cpp fields.cpp json.cpp json_text.cpp markdown.cpp
          ranges.cpp shell.cpp statistics.cpp text.cpp text_table.cpp units.cpp)
