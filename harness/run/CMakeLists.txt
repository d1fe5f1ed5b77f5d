userbench_part(run USES core input model_specs present topology LINKS indicators::indicators
  SOURCES case_loop.cpp case_stop.cpp harness_trace.cpp plan.cpp progress.cpp run_record.cpp
          options/profile_options.cpp options/run_options.cpp options/suite_file.cpp
          placement/cpu_lists.cpp placement/launcher.cpp
          steps/accuracy.cpp steps/disturbances.cpp steps/outputs.cpp steps/pacer.cpp
          steps/step_loop.cpp steps/stopping.cpp steps/warnings.cpp
          workers/instances.cpp workers/remote_instances.cpp workers/remote_worker.cpp)
