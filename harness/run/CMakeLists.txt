userbench_part(run USES abilities core model_specs present topology LINKS indicators::indicators ZLIB::ZLIB
  SOURCES case_loop.cpp case_spec.cpp case_stop.cpp engine.cpp harness_trace.cpp input_watch.cpp
          progress.cpp python.cpp run_record.cpp set_up.cpp trust.cpp
          commands/relay.cpp commands/script.cpp commands/spawning.cpp
          exports/export_cache.cpp exports/python_exports.cpp exports/staging.cpp
          options/device_options.cpp options/profile_options.cpp options/run_options.cpp options/suite_file.cpp
          options/variant_options.cpp
          placement/cpu_lists.cpp placement/launcher.cpp placement/placement_options.cpp
          planning/matrix.cpp planning/model_cases.cpp planning/model_choice.cpp
          planning/model_options.cpp planning/parameters.cpp planning/resolver.cpp
          steps/disturbances.cpp steps/outputs.cpp steps/pacer.cpp steps/step_driver.cpp
          steps/step_loop.cpp steps/stopping.cpp steps/trends.cpp steps/warnings.cpp
          workers/fork_pool.cpp workers/instances.cpp workers/recordings.cpp workers/remote_instances.cpp
          workers/remote_worker.cpp)
