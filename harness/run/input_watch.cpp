#include "run/input_watch.hpp"

#include "base/errors.hpp"
#include "base/json.hpp"

namespace userbench {

void InputWatch::note(const CaseSpec& spec, FileHashes inputs) {
  auto& models = latest_[spec.layout.workspace ? spec.layout.side_variables : Variables{}];
  for (const FileHashes& earlier : models | std::views::values) {
    for (const auto& [file, hash] : inputs) {
      if (const auto known = earlier.find(file); known != earlier.end() && known->second != hash)
        throw Failure("{} changed while it was being measured; run this again",
                      fs::proximate(file).string());
    }
  }
  models[dump_line({spec.subject.flags, spec.engine.variables})] = std::move(inputs);
}

}  // namespace userbench
