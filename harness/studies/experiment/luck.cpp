#include "studies/experiment/luck.hpp"

#include <cmath>

#include "analysis/compare/paired.hpp"
#include "base/statistics.hpp"
#include "os/memory/allocators.hpp"

namespace userbench {
namespace {

/// The layout of the ordinary heap favours one of two near twins by less than this.
constexpr double kPlainChange = 0.1;

bool places_threads(const CaseSpec* spec) {
  return thread_binding_variables(spec->engine.variables).empty();
}

bool chooses_heap(const CaseSpec* spec) {
  return !spec->settings.allocator.empty() ||
         std::ranges::any_of(spec->engine.variables | std::views::keys, is_heap_variable);
}

std::vector<CaseSpec*> cases_of(CaseGroups groups) {
  std::vector<CaseSpec*> all;
  for (std::vector<CaseSpec>* cases : groups)
    for (CaseSpec& spec : *cases) all.push_back(&spec);
  return all;
}

}  // namespace

OptionSpecs luck_options() {
  return {
      {"no_pin", 0, kSwitch, kCommandLine, "", "Do not bind compute threads to cores", "Measuring"},
      {"no_steady_heap", 0, kSwitch, kCommandLine, "",
       "Leave malloc's settings unchanged in every pair, as a race always does, although some "
       "workers then run faster than others by chance",
       "Measuring"},
      {"no_fork", 0, kSwitch, kCommandLine, "",
       "Start every Python worker from scratch, instead of forking one that has already done its "
       "imports",
       "Measuring"}};
}

void bind_threads(CaseGroups groups, const Options& options) {
  const std::vector<CaseSpec*> all = cases_of(groups);
  const bool binds = !options.is_on("no_pin") && std::ranges::none_of(all, places_threads);
  for (CaseSpec* spec : all) spec->layout.binds_threads = binds;
}

bool may_steady_heaps(CaseGroups groups, const Options& options) {
  return !options.is_on("no_steady_heap") && std::ranges::none_of(cases_of(groups), chooses_heap);
}

/// A variable may be meant for PyTorch's own allocator, which the pool would replace.
bool suits_pool(const CaseSpec& spec) {
  const Engine runner = spec.runner();
  return !spec.layout.names_allocator && spec.subject.model && runner.worker.empty() &&
         runner.kind == Engine::Kind::kLibtorch && !runner.has_stand_in &&
         runner.variables.empty() && !environment_variables().contains("LD_PRELOAD");
}

void steady_the_heaps(std::vector<Variant>& variants) {
  const bool pools = std::ranges::all_of(variants, suits_pool, &Variant::spec);
  for (Variant& variant : variants) {
    variant.spec.layout.steadies_heap = true;
    if (pools) variant.spec.settings.allocator = kPoolAllocator;
  }
}

bool is_plain_change(std::span<const double> ordinary, double threshold, double heap_luck) {
  return are_all_beyond(ordinary, heap_luck + std::max(kPlainChange, 2 * std::log1p(threshold)));
}

bool heaps_disagree(std::span<const double> ordinary, std::span<const double> steady,
                    double threshold, bool allocates_alike) {
  // One pair with the ordinary heap is seldom further than this from the truth.
  constexpr double kLeastGap = 0.02;
  constexpr double kShareOfChange = 0.2;
  const double change = median(steady);
  // If the sides make the same tensors, a cost that some pair lacks is the luck of a layout.
  const double ordinary_change = allocates_alike ? std::ranges::min(ordinary) : median(ordinary);
  const double limit = std::log1p(threshold);
  if (change <= limit && ordinary_change > std::max(limit, kLeastGap)) return true;
  const double allowed = std::max({kLeastGap, limit / 2, kShareOfChange * std::abs(change)});
  // A lucky layout can last through every pair, and must not excuse added work. So a gap in the
  // treatment's favour counts only if it has none, and then must be plain in every pair.
  const bool is_plain_gain = std::ranges::max(ordinary) - change < -std::max(allowed, kPlainChange);
  return ordinary_change - change > allowed || (is_plain_gain && change <= limit);
}

}  // namespace userbench
