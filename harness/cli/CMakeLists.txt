userbench_part(cli USES studies
  SOURCES ab_command.cpp commands.cpp compare_command.cpp doctor_command.cpp
          explain_command.cpp export_command.cpp
          export_model_command.cpp history_commands.cpp list_command.cpp main.cpp man_page.cpp
          merge_command.cpp race_command.cpp run_command.cpp short_help.cpp
          show_command.cpp timeit_command.cpp
          trace_command.cpp tune_command.cpp)
target_compile_definitions(userbench_cli PRIVATE USERBENCH_VERSION="${PROJECT_VERSION}")
