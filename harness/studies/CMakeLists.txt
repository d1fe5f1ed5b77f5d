userbench_part(studies USES suites LINKS yaml-cpp::yaml-cpp
  SOURCES ab/ab.cpp
          cluster/job_array.cpp cluster/merge.cpp cluster/resume.cpp cluster/shards.cpp
          cluster/slurm_request.cpp cluster/slurm_run.cpp
          doctor/checks.cpp doctor/diagnosis.cpp doctor/resolution.cpp
          experiment/live_pair.cpp experiment/live_side.cpp experiment/paired_test.cpp
          experiment/trial.cpp experiment/turns.cpp
          policy/acknowledge.cpp
          timeit/output.cpp timeit/snippet.cpp timeit/snippet_compiler.cpp
          tune/document.cpp tune/knobs.cpp tune/referee.cpp tune/render.cpp tune/saved_config.cpp
          tune/search.cpp tune/tune.cpp)
