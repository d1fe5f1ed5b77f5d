#pragma once

#include <compare>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <string>
#include <vector>

// The results of a Timer, as torch.utils.benchmark has them. Times are in seconds.
namespace userbench {

/// Says what was measured. Every field but `num_threads` is only text, and is never compiled.
struct TaskSpec {
  std::string stmt;
  std::string setup;
  std::string global_setup;
  /// In a Compare, these name the table, the row (default: `stmt`), the column and a row's prefix.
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

/// The times of blocks of runs. The statistics are per run, and NaN when there are no blocks.
struct Measurement {
  std::int64_t number_per_run = 1;
  /// The time of each whole block.
  std::vector<double> raw_times;
  TaskSpec task_spec;
  /// Holds the caller's own notes, which are neither merged nor saved.
  std::map<std::string, std::string> metadata;

  [[nodiscard]] std::vector<double> times() const;
  [[nodiscard]] double mean() const;
  [[nodiscard]] double median() const;
  [[nodiscard]] double iqr() const;
  /// How many digits of the median can be trusted, from 1 to 4.
  [[nodiscard]] int significant_figures() const;
  /// Whether the interquartile range (IQR) is below `threshold` times the median.
  [[nodiscard]] bool meets_confidence(double threshold = 0.1) const;

  /// Warns of a wide spread, or of a body too fast to tell from the loop around it.
  [[nodiscard]] std::vector<std::string> warnings() const;
  [[nodiscard]] bool has_warnings() const { return !warnings().empty(); }

  /// Pools the measurements that have the same TaskSpec into one.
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
  /// Prints the tables to stdout.
  void print() const;

 private:
  class Table;

  std::vector<Measurement> results_;
  bool trims_ = false;
  bool highlights_ = false;
  bool colors_ = false;
  bool rowwise_ = false;
};

/// The text that operator<< prints, which ends with a newline.
std::string to_string(const Measurement& measurement);

std::ostream& operator<<(std::ostream& stream, const Measurement& measurement);
std::ostream& operator<<(std::ostream& stream, const Compare& compare);

}  // namespace userbench
