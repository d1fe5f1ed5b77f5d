userbench_part(protocol USES results
  SOURCES line_reader.cpp serve.cpp traffic.cpp)
