#pragma once

#include <functional>

#include "analysis/findings/explanation.hpp"
#include "trace/profile/profile.hpp"

namespace userbench {

/// Whether a row is one of PyTorch's operators, as opposed to a label or another runtime's kernel.
bool is_pytorch_operator(const ProfileRow& row);
/// Whether a row is a scope or Python code, whose self time lies between operators.
bool is_glue(const ProfileRow& row);
/// Whether an operator's calls are so short that starting them is most of their cost.
bool is_tiny(const ProfileRow& row);
/// Whether a row belongs to the forward or the backward pass.
bool is_in_model(const ProfileRow& row);

using RowTest = std::function<bool(const ProfileRow&)>;

/// Returns a test for the model's rows that have one of these names.
RowTest named(std::vector<std::string_view> names);

/// Some rows' time and calls in one step.
struct Tally {
  double us = 0;
  double calls = 0;
  std::map<std::optional<std::string>, double> us_by_module;
  std::map<std::string, double> us_by_name;
  const ProfileRow* longest = nullptr;
};

/// A step's time, which the rules share out. What one rule claims, no later one sees, so the shares
/// of their findings never overlap.
class Ledger {
 public:
  /// It takes out the profiler's own cost, and adds to each tiny operator the glue around it. If
  /// the usual time of a step is known, the entries add up to that. In a trace, that time includes
  /// the profiler's cost, and so says nothing of it.
  Ledger(const Profile& profile, std::optional<double> timed_ms, bool is_trace = false);

  [[nodiscard]] Tally sum(const RowTest& test) const;
  Tally claim(const RowTest& test);
  /// Returns the calls in a step, for each module that has such rows.
  [[nodiscard]] std::map<std::optional<std::string>, double> calls_by_module(
      const RowTest& test) const;

  [[nodiscard]] double share(double us) const { return step_us_ > 0 ? us / step_us_ : 0; }
  /// Returns the time by which a profiled step was slower than a timed one, beyond the profiler's
  /// cost.
  [[nodiscard]] double stalled_us() const { return stalled_us_; }
  /// Returns words such as "512 calls a step".
  [[nodiscard]] std::string describe_calls(double calls) const;
  /// Returns words such as "4.10 ms a step, in 53 modules".
  [[nodiscard]] std::string describe_time(const Tally& tally) const;
  /// Returns the finding with the tally's modules, and the source line that has most of its time.
  [[nodiscard]] static Finding placed(Finding finding, const Tally& tally);

 private:
  struct Entry {
    const ProfileRow* row;
    double calls;
    double us;
    bool is_claimed = false;
  };

  void remove_overhead(double overhead_us, double least_kept);
  void share_out_glue();

  std::vector<Entry> entries_;
  const char* span_;
  double step_us_ = 0;
  double stalled_us_ = 0;
};

}  // namespace userbench
