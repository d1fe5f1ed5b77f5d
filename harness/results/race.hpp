#pragma once

#include <vector>

#include "base/fields.hpp"
#include "base/json_fwd.hpp"
#include "base/statistics.hpp"
#include "results/status.hpp"

namespace userbench {

/// The error in a model's output when one layer alone has the lower precision.
struct LayerError {
  std::string module;
  /// It is unknown for a layer that there was no time to measure.
  std::optional<double> error;

  JSON_MEMBERS(module, error)
};

/// The time of a module and all below it, in each step.
struct LayerTime {
  std::string module;
  double ms = 0;
  /// The time of the kernels that do some of its work, and count under another module.
  double fused_ms = 0;

  JSON_MEMBERS(module, ms, fused_ms)
};

/// One way of running the model. The summary's case of the same id has its samples and profile.
struct RaceEntry {
  std::string id;
  /// The settings that set it apart, such as "onnxruntime int8".
  std::string name;
  Fields settings;
  Status status = Status::kPending;
  std::string error;
  /// The figure that entries are ranked by, in the race's unit.
  std::optional<double> value;
  std::optional<double> latency_ms;
  /// How many times better than the reference it is.
  std::optional<double> speedup;
  std::optional<Interval> interval;
  /// The largest error in an output, as a share of that output's largest magnitude.
  std::optional<double> output_error;
  bool accurate = false;
  /// There was nothing to check its outputs by.
  bool unchecked = false;
  /// The time of its export, of loading it and of its first step.
  std::optional<double> prepare_s;
  std::optional<std::int64_t> peak_rss_bytes;
  std::string command;
  /// Entries that cannot be told apart share a rank, and are tied.
  std::optional<int> rank;
  bool tied = false;
  /// It was so clearly slower than another that it got no more turns.
  bool dropped = false;
  /// How many of its processes were timed.
  int processes = 0;
  std::vector<std::string> notes;
  std::vector<LayerTime> layers;
  /// The layers that add the most error come first.
  std::vector<LayerError> error_layers;

  void json_members(auto& member) {
    JSON_EACH(member.required, id, status);
    JSON_EACH(member, name, settings);
    member.or_null("error", error);
    JSON_EACH(member, value, latency_ms, speedup, interval, output_error, accurate, prepare_s,
              peak_rss_bytes, command, rank, tied, dropped, processes);
    JSON_EACH(member.if_set, unchecked, notes, layers, error_layers);
  }
};

struct Race {
  /// These two are ids. There is no winner until an accurate entry has been timed.
  std::string reference;
  std::string winner;
  /// The largest output error of an accurate entry.
  double tolerance = 0;
  /// What the entries' values measure, and their unit.
  std::string quantity;
  std::string unit;
  /// The fastest come first, and those that did not run come last.
  std::vector<RaceEntry> entries;
  std::vector<std::string> notes;

  void json_members(auto& member) {
    member("reference", reference);
    member.or_null("winner", winner);
    JSON_EACH(member, tolerance, quantity, unit, entries, notes);
  }
};

}  // namespace userbench
