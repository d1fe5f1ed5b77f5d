userbench_part(trace USES os LINKS simdjson::simdjson ZLIB::ZLIB
  SOURCES chrome/event_stream.cpp chrome/events.cpp chrome/json_window.cpp chrome/merge.cpp
          chrome/reader.cpp chrome/trace_file.cpp chrome/trace_input.cpp chrome/writer.cpp
          events/attribution.cpp events/inputs.cpp events/kernels.cpp events/launches.cpp
          events/modules.cpp
          events/timeline.cpp
          onnx/graph.cpp onnx/kernel_modules.cpp onnx/onnx_recording.cpp
          profile/corrections.cpp profile/costs.cpp profile/csv.cpp profile/device_steps.cpp
          profile/device_sums.cpp profile/diff.cpp profile/event_sums.cpp profile/flame.cpp
          profile/flops.cpp profile/grouping.cpp profile/key_averages.cpp profile/module_tree.cpp
          profile/operator_table.cpp profile/profile.cpp profile/roll_up.cpp profile/schedule.cpp
          profile/table.cpp)
