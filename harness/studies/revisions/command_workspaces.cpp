#include "studies/revisions/command_workspaces.hpp"

#include "studies/revisions/workspace.hpp"

namespace userbench {

void give_commands_workspaces(std::span<CaseSpec> cases, const fs::path& results) {
  for (CaseSpec& spec : cases) {
    Layout& layout = spec.layout;
    if (!spec.is_command() || layout.workspace || layout.runs_in_place) continue;
    const auto workspace = std::make_shared<Workspace>(
        Repository::or_current_folder(), Checkout::Recipe{.left_out = own_folders(results)}, false);
    layout.workspace = workspace->place();
    layout.side_variables = workspace->variables();
    layout.workspace_owner = workspace;
  }
}

}  // namespace userbench
