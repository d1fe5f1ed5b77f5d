userbench_part(suites USES model_specs runner
  SOURCES suite.cpp cpu/accuracy.cpp cpu/knobs.cpp cpu/launches.cpp cpu/matrix.cpp
          cpu/model_choice.cpp cpu/plan.cpp cpu/refusals.cpp cpu/styles.cpp)

if(USERBENCH_WITH_TORCH)
  userbench_part(workloads USES model_runtime
    SOURCES workloads.cpp cpu/model_steps.cpp cpu/reference.cpp)
  set_target_properties(userbench_workloads PROPERTIES UNITY_BUILD ON)
endif()
