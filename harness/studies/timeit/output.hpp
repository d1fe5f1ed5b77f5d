#pragma once

#include <string>
#include <vector>

#include "userbenchmark/microbenchmark/driver.hpp"

namespace userbench {

/// What `timeit` prints.
class TimeitOutput {
 public:
  /// Statements go by their labels, or else by their code.
  explicit TimeitOutput(bool has_labels) : has_labels_(has_labels) {}

  /// Reports at once what the snippet printed to `log`, or why it failed.
  void add(const CaseResult& entry, const std::string& label,
           const std::optional<CallgrindStats>& counts, const fs::path& log);

  [[nodiscard]] std::string text() const;

 private:
  [[nodiscard]] std::string counts_text() const;

  bool has_labels_;
  std::vector<Measurement> timed_;
  std::vector<CallgrindStats> counted_;
};

}  // namespace userbench
