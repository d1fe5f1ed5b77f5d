#pragma once

#include "library/counting/counting_process.hpp"
#include "run/driver.hpp"
#include "userbenchmark/microbenchmark/native_report.hpp"

namespace userbench {

/// Times each case in a fresh worker, or counts it in a fresh fork of one under Valgrind.
class MicrobenchmarkDriver : public Driver {
 public:
  void prepare(const Plan& plan) override;
  void measure(const CaseRun& run) override;
  void check(const CaseRun& run) override;
  [[nodiscard]] std::vector<std::string> warnings(const CaseSpec& spec, const CaseResult& result,
                                                  const Fields& environment) const override;
  void conclude() override;

  [[nodiscard]] bool needs_loading() const override { return false; }
  /// A turn is always timed by a Timer, which can stop sooner than Google Benchmark.
  Turn take_turn(Instances& workers, const CaseSpec& spec, int count) override;

  /// Returns all that Callgrind said of the latest case, if that was counted.
  [[nodiscard]] const std::optional<CallgrindStats>& counts() const { return counts_; }

 private:
  void time(const CaseRun& run);
  void count(const CaseRun& run);

  bool resumes_ = false;
  std::optional<CountingProcess> counter_;
  std::optional<CallgrindStats> counts_;
  /// Google Benchmark's JSON from each process of the latest case.
  std::vector<std::string> native_parts_;
  std::optional<NativeReport> report_;
};

}  // namespace userbench
