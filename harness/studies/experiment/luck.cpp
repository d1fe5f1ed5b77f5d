#include "studies/experiment/luck.hpp"

#include "os/memory/allocators.hpp"

namespace userbench {
namespace {

bool places_threads(const CaseSpec* spec) {
  return thread_binding_variables(spec->engine.variables).empty();
}

bool chooses_heap(const CaseSpec* spec) {
  return !spec->settings.allocator.empty() ||
         std::ranges::any_of(spec->engine.variables | std::views::keys, is_heap_variable);
}

/// A variable may be meant for PyTorch's own allocator, which the pool would replace.
bool suits_pool(const CaseSpec* spec) {
  const Engine runner = spec->runner();
  return spec->layout.steadies_heap && !spec->layout.names_allocator && spec->subject.model &&
         runner.worker.empty() && runner.kind == Engine::Kind::kLibtorch &&
         runner.variables.empty();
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
       "Leave malloc's settings unchanged, although some workers then run faster than others by "
       "chance",
       "Measuring"},
      {"no_fork", 0, kSwitch, kCommandLine, "",
       "Start every Python worker from scratch, instead of forking one that has already done its "
       "imports",
       "Measuring"}};
}

void take_out_luck(CaseGroups groups, const Options& options) {
  const std::vector<CaseSpec*> all = cases_of(groups);
  const bool binds = !options.is_on("no_pin") && std::ranges::none_of(all, places_threads);
  const bool steadies = !options.is_on("no_steady_heap") && std::ranges::none_of(all, chooses_heap);
  for (CaseSpec* spec : all) {
    spec->layout.binds_threads = binds;
    spec->layout.steadies_heap = steadies;
  }
}

void take_out_layout(CaseGroups groups) {
  const std::vector<CaseSpec*> all = cases_of(groups);
  if (!std::ranges::all_of(all, suits_pool) || environment_variables().contains("LD_PRELOAD"))
    return;
  for (CaseSpec* spec : all) spec->settings.allocator = kPoolAllocator;
}

}  // namespace userbench
