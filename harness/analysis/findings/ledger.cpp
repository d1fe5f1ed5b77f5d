#include "analysis/findings/ledger.hpp"

#include <numeric>

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace userbench {
namespace {

/// Returns the innermost frame that is not PyTorch's own.
std::optional<std::string> users_frame(const ProfileRow& row) {
  for (const std::string& frame : split(row.stack.value_or(""), '\n')) {
    if (frame.find("): ") != std::string::npos && !frame.starts_with("torch/") &&
        frame.find("/torch/") == std::string::npos)
      return frame;
  }
  return std::nullopt;
}

bool has_python_stack(const ProfileRow& row) {
  return row.stack && row.stack->find(".py(") != std::string::npos;
}

bool bears_overhead(const ProfileRow& row) { return is_tiny(row) || is_glue(row); }

}  // namespace

bool is_pytorch_operator(const ProfileRow& row) { return row.name.find("::") != std::string::npos; }

bool is_glue(const ProfileRow& row) {
  if (row.name.starts_with('<') || row.name.find("): ") != std::string::npos) return true;
  // An AOTInductor kernel has no namespace, and calls an operator to allocate its result.
  const bool is_kernel = is_pytorch_operator(row) || row.name.starts_with("aoti_torch_");
  return !is_kernel && row.total_us > row.self_us;
}

bool is_tiny(const ProfileRow& row) {
  constexpr double kShortestRealWorkUs = 12;
  return row.average_us() < kShortestRealWorkUs && !is_glue(row);
}

bool is_in_model(const ProfileRow& row) {
  return row.phase != Phase::kData && row.phase != Phase::kOptimizer;
}

RowTest named(std::vector<std::string_view> names) {
  return [names = std::move(names)](const ProfileRow& row) {
    return is_in_model(row) && has_item(names, row.name);
  };
}

Ledger::Ledger(const Profile& profile, std::optional<double> timed_ms, bool is_trace)
    : span_(profile.steps.empty() ? "in all" : "a step") {
  const double steps = profile.step_count();
  for (const ProfileRow& row : profile.rows)
    entries_.push_back({&row, static_cast<double>(row.calls) / steps, row.self_us / steps});
  const double profiled_us = profile.self_total_us() / steps;
  const double estimate_us = profile.overhead_us().value_or(0) / steps;
  const double added_us = timed_ms && !is_trace ? profiled_us - (*timed_ms * 1e3) : 0;
  if (added_us > 0 && !profile.has_plain_times &&
      std::ranges::any_of(profile.rows, has_python_stack)) {
    // Following Python's lines for stacks can make its code hundreds of times slower.
    remove_overhead(added_us, 0.001);
  } else {
    // Recording also empties caches, which the estimate leaves out. That slows long operators too,
    // so only half is taken off the short ones. A gap that is far past the estimate, or more than
    // the short ones hold, comes from stalls or from a change in the machine's speed.
    const double most_us =
        std::clamp(sum(bears_overhead).us, estimate_us, 1000 + (10 * estimate_us));
    remove_overhead(std::midpoint(estimate_us, std::clamp(added_us, estimate_us, most_us)), 0.1);
  }
  share_out_glue();
  for (const Entry& entry : entries_) step_us_ += entry.us;
  if (!timed_ms || step_us_ <= 0) return;
  const double scale = *timed_ms * 1e3 / step_us_;
  for (Entry& entry : entries_) entry.us *= scale;
  stalled_us_ = std::max(0.0, step_us_ - (*timed_ms * 1e3)) * scale;
  step_us_ = *timed_ms * 1e3;
}

/// The cost is only an estimate, so the share `least_kept` of the time always stays.
void Ledger::remove_overhead(double overhead_us, double least_kept) {
  const double us = sum(bears_overhead).us;
  if (us <= 0) return;
  for (Entry& entry : entries_)
    if (bears_overhead(*entry.row)) entry.us *= std::max(least_kept, 1 - (overhead_us / us));
}

void Ledger::share_out_glue() {
  // More than this for one call is other work, such as giving a large tensor back to the kernel.
  constexpr double kMostGlueUs = 5;
  struct Place {
    double glue_us = 0;
    double calls = 0;
    double given_us = 0;
  };
  // Glue in no module is shared among all operators.
  std::map<std::optional<std::string>, Place> places;
  Place& anywhere = places[std::nullopt];
  auto in_model = entries_ | std::views::filter([](Entry& each) { return is_in_model(*each.row); });
  for (const Entry& entry : in_model) {
    Place& place = places[entry.row->module];
    if (is_glue(*entry.row)) {
      place.glue_us += entry.us;
    } else {
      place.calls += entry.calls;
      if (&place != &anywhere) anywhere.calls += entry.calls;
    }
  }
  for (Entry& entry : in_model) {
    if (!is_tiny(*entry.row) || entry.calls == 0) continue;
    for (Place* place : std::set{&places[entry.row->module], &anywhere}) {
      const double us = entry.calls * std::min(kMostGlueUs, place->glue_us / place->calls);
      entry.us += us;
      place->given_us += us;
    }
  }
  for (Entry& entry : in_model) {
    const Place& place = places[entry.row->module];
    if (is_glue(*entry.row) && place.glue_us > 0) entry.us *= 1 - (place.given_us / place.glue_us);
  }
}

Tally Ledger::sum(const RowTest& test) const {
  Tally tally;
  double longest_us = -1;
  for (const Entry& entry : entries_) {
    if (entry.is_claimed || !test(*entry.row)) continue;
    tally.us += entry.us;
    tally.calls += entry.calls;
    tally.us_by_module[entry.row->module] += entry.us;
    tally.us_by_name[entry.row->name] += entry.us;
    if (entry.us > longest_us) std::tie(longest_us, tally.longest) = std::pair(entry.us, entry.row);
  }
  return tally;
}

Tally Ledger::claim(const RowTest& test) {
  Tally tally = sum(test);
  for (Entry& entry : entries_) entry.is_claimed = entry.is_claimed || test(*entry.row);
  return tally;
}

std::map<std::optional<std::string>, double> Ledger::calls_by_module(const RowTest& test) const {
  std::map<std::optional<std::string>, double> calls;
  for (const Entry& entry : entries_)
    if (!entry.is_claimed && test(*entry.row)) calls[entry.row->module] += entry.calls;
  return calls;
}

std::string Ledger::describe_calls(double calls) const {
  return fmt::format("{} {}", format_count(static_cast<std::size_t>(std::round(calls)), "call"),
                     span_);
}

std::string Ledger::describe_time(const Tally& tally) const {
  const auto modules = std::ranges::count_if(tally.us_by_module, [&](const auto& own) {
    return own.first && own.second * static_cast<double>(tally.us_by_module.size()) > tally.us / 20;
  });
  return fmt::format("{} {}{}", format_duration(tally.us / 1e3), span_,
                     modules > 1 ? fmt::format(", in {} modules", modules) : "");
}

Finding Ledger::placed(Finding finding, const Tally& tally) {
  if (tally.longest == nullptr) return finding;
  finding.source = users_frame(*tally.longest);
  finding.us_by_module = tally.us_by_module;
  return finding;
}

}  // namespace userbench
