#include "studies/explain/edits.hpp"

#include "base/shell.hpp"
#include "os/memory/allocators.hpp"
#include "os/process/secrets.hpp"
#include "run/python.hpp"

namespace userbench {
namespace {

std::string allocator_lines(const std::string& name, bool is_python) {
  if (name == kPoolAllocator) {
    return is_python ? fmt::format("torch.ops.load_library({:?})  # before the model is made\n",
                                   pool_library().string())
                     : "userbench::use_pool_allocator();  // first in main, from "
                       "<userbench/pool_allocator.hpp>\n";
  }
  return fmt::format("export LD_PRELOAD={}\n",
                     shell_quote(allocator_variables(name, {})["LD_PRELOAD"]));
}

/// userbench calls such a model itself, so it knows no line of the user's.
std::string lines_for_model(Fields setting, const CaseSpec& baseline, bool is_python) {
  if (field<std::string>(setting, "precision") == "amp_bf16") setting["precision"] = "amp";
  for (const Abilities* abilities : {&baseline.engine.abilities(), &python_abilities()}) {
    if (const Tweak* tweak = find_item(abilities->tweaks, setting, &Tweak::settings))
      return (is_python || tweak->cpp.empty() ? tweak->python : tweak->cpp) + '\n';
  }
  return "";
}

}  // namespace

std::string edit_for(const Fields& fix, const CaseSpec& baseline, const Loaded& loaded) {
  const bool is_python = baseline.is_command() || baseline.engine.runs_in_python();
  std::string lines;
  for (const auto& [key, value] : fix) {
    if (key == "allocator") {
      lines += allocator_lines(to_text(value), is_python);
    } else if (key == "threads") {
      lines += fmt::format("export OMP_NUM_THREADS={}\n", to_text(value));
    } else if (!baseline.is_command()) {
      lines += lines_for_model({{key, value}}, baseline, is_python);
    }
  }
  return Secrets(baseline.engine.variables).hide(lines + loaded.edit);
}

bool has_diff(const std::string& edit) { return edit.find("\n+++ ") != std::string::npos; }

}  // namespace userbench
