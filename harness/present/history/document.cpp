#include "present/history/document.hpp"

#include "base/json.hpp"
#include "results/documents.hpp"

namespace userbench {
namespace {

std::string file_of(const SavedRun& run) { return run.file.filename(); }

}  // namespace

Json change_json(const Change& change) {
  const MetricHistory& series = *change.series;
  return {{"id", change.id},
          {"metric", series.key()},
          {"kind", to_string(change.kind)},
          {"shape", change.is_drift() ? "drift" : "step"},
          {"file", file_of(*change.first_after().run)},
          {"time", time_of(*change.first_after().run)},
          {"ratio", change.ratio()},
          {"before", change.before},
          {"after", change.after},
          {"unit", series.info().unit},
          {"commits", Json::array({commit_in(environment_of(change.last_before())),
                                   commit_in(environment_of(change.first_settled()))})},
          {"alert", change.is_alert()},
          {"recovered", change.recovered},
          {"acknowledged", change.reason.has_value()},
          {"reason", change.reason},
          {"confirmation", change.confirmation},
          {"case", series.info().case_id},
          {"settings", change.first_after().owner->settings},
          {"tool", to_string(series.track.tool)},
          {"machine", text_or_null(series.track.machine)},
          {"branch", text_or_null(series.track.branch)},
          {"differences", change.differences},
          {"causes", change.causes},
          {"command", change.command()}};
}

Json gap_json(const Gap& gap) {
  return {{"kind", gap.kind},
          {"case", text_or_null(gap.case_id)},
          {"detail", gap.detail},
          {"file", file_of(*gap.run)}};
}

std::string history_document(const History& history) {
  return versioned_document({{"runs", history.runs.size()},
                             {"series", history.series.size()},
                             {"skipped", history.skipped},
                             {"problems", mapped(history.gaps, gap_json)},
                             {"changes", mapped(history.changes, change_json)}});
}

}  // namespace userbench
