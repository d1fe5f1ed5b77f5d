#include "studies/bisect/search.hpp"

#include <cmath>

namespace userbench {
namespace {

/// Half of such a regression is more than the luck of two pairs.
constexpr double kLargeRegression = 0.4;
constexpr double kLeastShareOfStep = 0.6;
/// A rough search ends with two exact comparisons, so it saves nothing in a shorter line.
constexpr std::size_t kFewestForRoughSearch = 4;

/// Returns the positions between the ends of a line, in the order in which to try them.
std::vector<std::size_t> nearest_to_middle(std::size_t count) {
  std::vector<std::size_t> positions;
  for (std::size_t position = 1; position + 1 < count; ++position) positions.push_back(position);
  std::ranges::stable_sort(positions, {}, [&](std::size_t position) {
    return std::abs(static_cast<double>(position) - (static_cast<double>(count - 1) / 2));
  });
  return positions;
}

std::span<const std::string> narrow_to_timeout(std::span<const std::string> line,
                                               CommitProber& prober) {
  for (const std::size_t middle : nearest_to_middle(line.size())) {
    if (const auto row = prober.compare(line.front(), line[middle], {}))
      return narrow_to_timeout(head_timed_out(*row) ? line.first(middle + 1) : line.subspan(middle),
                               prober);
  }
  return line;
}

class CulpritSearch {
 public:
  CulpritSearch(double threshold, CommitProber& prober)
      : limit_(std::log1p(threshold)), prober_(&prober) {}

  /// Both ends of `line` run, and the last is worse than the first by `size`, as a logarithm.
  std::vector<Culprit> search(std::span<const std::string> line, double size) {
    if (line.size() > kFewestForRoughSearch && size > std::max(kLargeRegression, 4 * limit_)) {
      if (const auto step = find_step_roughly(line, size)) return search_around(line, *step);
    }
    for (const std::size_t middle : nearest_to_middle(line.size())) {
      if (const auto older = prober_->compare(line.front(), line[middle], {}))
        return search_halves(line, middle, *older, size);
    }
    return confirm(line);
  }

 private:
  /// A comparison that ran out of time counts by its estimate, as each culprit is confirmed anyway.
  [[nodiscard]] bool is_worse(const ComparisonRow& row) const { return worsening(row) > limit_; }

  std::vector<Culprit> search_halves(std::span<const std::string> line, std::size_t middle,
                                     const ComparisonRow& older, double size) {
    const std::span newer_line = line.subspan(middle);
    if (!is_worse(older))
      return search(newer_line,
                    size - (older.verdict == Verdict::kImproved ? worsening(older) : 0));
    std::vector<Culprit> found = search(line.first(middle + 1), worsening(older));
    // The difference of two estimates is rough, so it only says whether to measure the newer half.
    if (size - worsening(older) <= limit_ / 2) return found;
    return found += search_if_worse(newer_line);
  }

  /// Narrows down a large step by quick comparisons. `left` is the share of `size` that lies in
  /// `line`. Returns nothing if the change is spread out.
  std::optional<std::span<const std::string>> find_step_roughly(std::span<const std::string> line,
                                                                double size, double left = 1) {
    for (const std::size_t middle : nearest_to_middle(line.size())) {
      if (const auto older = prober_->compare(line.front(), line[middle], {.large_size = size})) {
        const double share = worsening(*older) / size;
        const double larger = std::max(share, left - share);
        if (larger < kLeastShareOfStep) return std::nullopt;
        return find_step_roughly(share > left / 2 ? line.first(middle + 1) : line.subspan(middle),
                                 size, std::min(larger, 1.0));
      }
    }
    return line;
  }

  /// Exact comparisons clear the commits on each side, and so find any step that was passed over.
  std::vector<Culprit> search_around(std::span<const std::string> line,
                                     std::span<const std::string> step) {
    std::vector<Culprit> found = search_if_worse({line.data(), &step.front() + 1});
    found += confirm(step);
    return found +=
           search_if_worse(line.last(static_cast<std::size_t>(&line.back() - &step.back()) + 1));
  }

  std::vector<Culprit> search_if_worse(std::span<const std::string> line) {
    if (line.size() < 2) return {};
    const std::optional<ComparisonRow> row = prober_->compare(line.front(), line.back(), {});
    return row && is_worse(*row) ? search(line, worsening(*row)) : std::vector<Culprit>{};
  }

  /// No commit between the ends of `line` runs.
  std::vector<Culprit> confirm(std::span<const std::string> line) {
    const std::optional<ComparisonRow> row =
        prober_->compare(line.front(), line.back(), {.confirms = true});
    if (!row || row->verdict != Verdict::kRegressed) return {};
    if (line.size() == 2) {
      std::vector<Culprit> merged = search_merged(line.front(), line.back());
      if (!merged.empty()) return merged;
    }
    return {{.commit = line.back(),
             .parent = line.front(),
             .suspects = {line.begin() + 1, line.end() - 1},
             .ratio = row->ratio.value_or(1),
             .interval = row->interval.value_or(Interval{}),
             .causes = row->causes}};
  }

  /// A merge is to blame itself only if the branch that it merged was no slower by itself.
  std::vector<Culprit> search_merged(const std::string& parent, const std::string& commit) {
    return search_if_worse(prober_->merged_line(parent, commit));
  }

  double limit_;
  CommitProber* prober_;
};

}  // namespace

double worsening(const ComparisonRow& row) {
  return std::log(row.ratio.value_or(1)) * (row.info.better == Better::kLower ? 1 : -1);
}

std::vector<Culprit> find_culprits(std::span<const std::string> line, const ComparisonRow& overall,
                                   double threshold, CommitProber& prober) {
  return CulpritSearch(threshold, prober).search(line, worsening(overall));
}

bool head_timed_out(const ComparisonRow& row) {
  return row.verdict == Verdict::kFailed && !row.has_control_failed &&
         row.note.starts_with(to_string(Status::kTimeout));
}

std::vector<Culprit> find_first_timeout(std::span<const std::string> line, CommitProber& prober) {
  // The sides share one timeout, which may be too short for any two commits.
  const std::optional<ComparisonRow> alone = prober.compare(line.front(), line.front(), {});
  if (!alone || head_timed_out(*alone)) return {};
  const std::span step = narrow_to_timeout(line, prober);
  const auto again = prober.compare(step.front(), step.back(), {.confirms = true});
  if (!again || !head_timed_out(*again)) return {};
  return {{.commit = step.back(),
           .parent = step.front(),
           .suspects = {step.begin() + 1, step.end() - 1},
           .times_out = true}};
}

}  // namespace userbench
