userbench_part(studies USES suites LINKS yaml-cpp::yaml-cpp
  SOURCES ab/ab.cpp ab/loaded_code.cpp ab/planning.cpp ab/wrong_code.cpp
          bisect/bisect.cpp bisect/search.cpp bisect/text.cpp
          cluster/job_array.cpp cluster/merge.cpp cluster/resume.cpp cluster/shards.cpp
          cluster/slurm_request.cpp cluster/slurm_run.cpp
          confirm/confirm.cpp
          doctor/checks.cpp doctor/diagnosis.cpp doctor/resolution.cpp
          experiment/cause_search.cpp experiment/experiment.cpp experiment/experiment_answers.cpp
          experiment/experiment_samples.cpp experiment/live_starter.cpp
          experiment/live_variant.cpp experiment/lone_starter.cpp experiment/luck.cpp experiment/rows.cpp
          experiment/saved_command.cpp experiment/stalls.cpp experiment/tally.cpp experiment/turn_plan.cpp
          experiment/turns.cpp
          explain/edits.cpp explain/fix_contest.cpp explain/reading.cpp explain/trials.cpp
          explain/untouched_runs.cpp
          policy/acknowledge.cpp policy/policy_file.cpp
          race/contention.cpp race/planning.cpp race/race.cpp race/saving.cpp race/standings.cpp race/summary.cpp
          revisions/checkout.cpp revisions/command_workspaces.cpp
          revisions/repository.cpp revisions/workspace.cpp
          timeit/output.cpp timeit/snippet.cpp timeit/snippet_compiler.cpp
          tune/live_evaluator.cpp tune/saved_config.cpp tune/search.cpp tune/space.cpp
          tune/text.cpp tune/tune.cpp)
