userbench_part(protocol USES results
  SOURCES line_reader.cpp message_text.cpp messages.cpp serve.cpp)
