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

void take_out_luck(std::initializer_list<std::vector<CaseSpec>*> groups, const Options& options) {
  std::vector<CaseSpec*> all;
  for (std::vector<CaseSpec>* cases : groups)
    for (CaseSpec& spec : *cases) all.push_back(&spec);
  const bool binds = !options.is_on("no_pin") && std::ranges::none_of(all, places_threads);
  const bool steadies = !options.is_on("no_steady_heap") && std::ranges::none_of(all, chooses_heap);
  for (CaseSpec* spec : all) {
    spec->layout.binds_threads = binds;
    spec->layout.steadies_heap = steadies;
  }
}

}  // namespace userbench
