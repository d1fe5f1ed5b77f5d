#pragma once

#include "analysis/compare/comparison.hpp"

namespace userbench {

/// A commit that made the case slower.
struct Culprit {
  std::string commit;
  std::string subject;
  /// The commit that it was confirmed against. That is its parent, unless there are `suspects`.
  std::string parent;
  /// The skipped commits between the two, any of which may be the real cause.
  std::vector<std::string> suspects;
  double ratio = 1;
  Interval interval;
  std::vector<Cause> causes;
  /// It is the first that runs out of time, so its change has no size.
  bool times_out = false;

  void json_members(auto& member) {
    JSON_EACH(member, commit, subject, parent, suspects);
    member.if_set("times_out", times_out);
    if (!times_out) {
      JSON_EACH(member, ratio, interval, causes);
    }
  }
};

/// One live comparison of two commits.
struct Probe {
  std::string base;
  std::string head;
  /// A confirmation is measured afresh, with its causes.
  bool confirms = false;
  ComparisonRow row;
  /// It could tell only a large change.
  bool rough = false;

  JSON_MEMBERS(base, head, confirms, row, rough)
};

/// What `bisect` has found so far. It is saved after every probe, and is all that resuming needs.
struct Bisection {
  std::string good;
  std::string bad;
  /// A hash of the commits, the flags and the machine, by which a second call finds this again.
  std::string question;
  /// The folder of the probes' own results, relative to this file.
  std::string folder;
  Fields environment;
  bool finished = false;
  /// The change from `good` to `bad`, in the series that regressed most.
  std::optional<ComparisonRow> overall;
  std::vector<Culprit> culprits;
  /// The commits that did not build or run, with the reason.
  std::map<std::string, std::string> skip_reasons;
  std::vector<Probe> probes;
  std::vector<std::string> notes;
  /// The files that the commits load and do not hold, and a hash of what was in them.
  std::vector<std::string> shared_files;
  std::string shared_hash;

  void json_members(auto& member) {
    JSON_EACH(member.required, good, bad);
    JSON_EACH(member, question, folder, finished, overall);
    member.required("culprits", culprits);
    member.derived("skipped", mapped(skip_reasons, [](const auto& skip) { return skip.first; }));
    JSON_EACH(member, skip_reasons, probes, notes);
    JSON_EACH(member.if_set, shared_files, shared_hash);
    member("environ", environment);
  }
};

std::string render_bisection(const Bisection& bisection);

}  // namespace userbench
