userbench_part(analysis USES results
  SOURCES compare/case_series.cpp compare/causes.cpp compare/comparison.cpp compare/differences.cpp
          compare/evidence.cpp compare/instructions.cpp compare/judge.cpp compare/known_noise.cpp
          compare/limits.cpp compare/metric_rows.cpp compare/paired.cpp compare/policy.cpp
          compare/artifacts.cpp compare/saved.cpp compare/saved_causes.cpp compare/side_notes.cpp
          findings/breakdown.cpp findings/device_rules.cpp findings/device_time.cpp
          findings/findings.cpp findings/fixes.cpp findings/ledger.cpp findings/observation.cpp
          findings/operator_rules.cpp findings/process_rules.cpp findings/step_rules.cpp
          history/changes.cpp history/health.cpp history/history.cpp history/metric_history.cpp
          history/repeats.cpp history/score.cpp history/suspects.cpp
          statistics/cycles.cpp statistics/drift.cpp statistics/estimate.cpp statistics/noise.cpp
          statistics/pieces.cpp statistics/plateaus.cpp)
