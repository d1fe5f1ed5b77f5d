#include "library/profiler/module_finder.hpp"

#include <algorithm>

namespace userbench {

NameId ScriptModuleFinder::find(const ScriptFrames& frames, NameId weight_owner) {
  if (frames.empty() || modules_.size() == 0) return kNoId;
  std::string key;
  for (const ScriptFrame& frame : frames) key.append(frame.instance).append("(").append(frame.type);
  const auto [known, is_new] = known_.try_emplace(key);
  if (is_new) known->second = fitting(frames);
  const std::vector<NameId>& candidates = known->second;
  if (candidates.size() == 1) return last_ = candidates.front();
  has_guessed_ = has_guessed_ || weight_owner == kNoId;
  const std::vector<NameId> hint = modules_.lineage(weight_owner == kNoId ? last_ : weight_owner);
  return last_ = std::ranges::max(candidates, {}, [&](NameId candidate) {
           return std::ranges::mismatch(hint, modules_.lineage(candidate)).in1 - hint.begin();
         });
}

std::vector<NameId> ScriptModuleFinder::fitting(const ScriptFrames& frames) const {
  std::vector<NameId> reached{0};
  for (const ScriptFrame& frame : frames) {
    if (frame.instance.empty()) continue;
    // Groups the candidates by how many levels down they are; the nearest are the likeliest.
    std::map<std::size_t, std::vector<NameId>> below;
    for (NameId id = 1; id < modules_.size(); ++id) {
      const ModuleInfo& module = modules_[id];
      if (module.type != frame.type || !('.' + module.path).ends_with('.' + frame.instance))
        continue;
      for (const NameId above : reached) {
        if (modules_.is_within(module.parent, above))
          below[modules_.lineage(id).size() - modules_.lineage(above).size()].push_back(id);
      }
    }
    if (below.empty()) continue;
    reached = below.begin()->second;
    if (below.begin()->first == 1) continue;
    for (auto deeper = std::next(below.begin()); deeper != below.end(); ++deeper)
      reached.insert(reached.end(), deeper->second.begin(), deeper->second.end());
  }
  return reached;
}

}  // namespace userbench
