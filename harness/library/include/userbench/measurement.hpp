#pragma once

#include <compare>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <string>
#include <vector>

// The results of a Timer, as torch.utils.benchmark has them. Times are in seconds.
namespace userbench {

/// Says what was measured. All but `num_threads` is only text, and none of it is compiled.
struct TaskSpec {
  std::string stmt;
  std::string setup;
  std::string global_setup;
  /// In a Compare: the table, the row (else `stmt`), the column, and a prefix for the row.
  std::string label;
  std::string sub_label;
  std::string description;
  std::string env;
  int num_threads = 1;

  /// The label, or else the statement, with the sub-label.
  [[nodiscard]] std::string title() const;
  /// The title, description and setup, which head a printed result.
  [[nodiscard]] std::string summarize() const;

  auto operator<=>(const TaskSpec&) const = default;
};

/// Blocks of runs. Its statistics are for one run, and NaN when it has no blocks.
struct Measurement {
  std::int64_t number_per_run = 1;
  /// Of each whole block.
  std::vector<double> raw_times;
  TaskSpec task_spec;
  /// For the caller's own notes. It is neither merged nor saved.
  std::map<std::string, std::string> metadata;

  [[nodiscard]] std::vector<double> times() const;
  [[nodiscard]] double mean() const;
  [[nodiscard]] double median() const;
  [[nodiscard]] double iqr() const;
  /// How many digits of the median can be trusted, from 1 to 4.
  [[nodiscard]] int significant_figures() const;
  /// Whether the IQR is below that share of the median.
  [[nodiscard]] bool meets_confidence(double threshold = 0.1) const;

  /// About a wide spread, and a body too fast to tell from the loop around it.
  [[nodiscard]] std::vector<std::string> warnings() const;
  [[nodiscard]] bool has_warnings() const { return !warnings().empty(); }

  /// Pools those of each TaskSpec into one.
  static std::vector<Measurement> merge(const std::vector<Measurement>& measurements);
};

/// A table of medians for each label.
class Compare {
 public:
  explicit Compare(std::vector<Measurement> results = {});

  Compare& extend_results(const std::vector<Measurement>& results);
  /// Prints only the digits that can be trusted.
  Compare& trim_significant_figures();
  /// Marks each median whose blocks vary widely.
  Compare& highlight_warnings();
  /// Colours each time against the best of its column, or of its row.
  Compare& colorize(bool rowwise = false);

  [[nodiscard]] std::string table() const;
  /// To stdout.
  void print() const;

 private:
  class Table;

  std::vector<Measurement> results_;
  bool trims_ = false;
  bool highlights_ = false;
  bool colors_ = false;
  bool rowwise_ = false;
};

/// What << prints, which ends with a newline.
std::string to_string(const Measurement& measurement);

std::ostream& operator<<(std::ostream& stream, const Measurement& measurement);
std::ostream& operator<<(std::ostream& stream, const Compare& compare);

}  // namespace userbench
