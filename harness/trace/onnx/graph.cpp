#include "trace/onnx/graph.hpp"

#include <regex>

#include "base/json.hpp"
#include "base/text.hpp"

namespace userbench {
namespace {

/// Reads a list as Python prints it, such as "['', 'head', 'linear']".
std::vector<std::string> quoted_words(const std::string& text) {
  static const std::regex quoted("'([^']*)'");
  return {std::sregex_token_iterator(text.begin(), text.end(), quoted, 1), {}};
}

/// Reads a name such as "/layer1/layer1.0/conv1/Conv", in which a numbered module repeats the name
/// of its container.
std::vector<std::string> scopes_in(const std::string& name) {
  std::vector<std::string> scopes;
  for (const std::string& scope : split(name.substr(0, name.rfind('/')), '/')) {
    if (!scopes.empty() && scope.starts_with(scopes.back() + '.')) scopes.pop_back();
    scopes.push_back(scope);
  }
  return split(join(scopes, "."), '.');
}

class ModuleReader {
 public:
  ModuleReader(const std::string& table, Modules& modules)
      : modules_(modules), is_own_export_(!table.empty()) {
    for (const Json& module : is_own_export_ ? Json::parse(table) : Json::array())
      modules.add(module.at(0).get<std::string>(), module.at(1).get<std::string>());
  }

  NameId module_of(const GraphNode& node) {
    if (!node.scopes.empty()) return add_listed(node.scopes, node.classes);
    const std::string& name = node.name;
    if (!name.starts_with('/')) return kNoId;
    const std::vector<std::string> scopes = scopes_in(name);
    if (is_own_export_) return find_known(scopes);
    NameId id = modules_.add("", "Model");
    for (const std::string& scope : scopes) id = modules_.add_child(id, scope, "Module");
    return id;
  }

 private:
  /// The last entry of each list is the operator.
  NameId add_listed(const std::string& scopes, const std::string& classes) {
    const std::vector<std::string> paths = quoted_words(scopes);
    const std::vector<std::string> types = quoted_words(classes);
    NameId id = kNoId;
    for (std::size_t index = 0; index + 1 < std::min(paths.size(), types.size()); ++index)
      id = modules_.add(paths[index], types[index].substr(types[index].rfind('.') + 1));
    return id;
  }

  /// The first scope is our wrapper's name for the model. A module's second call is named "relu_1".
  [[nodiscard]] NameId find_known(const std::vector<std::string>& scopes) const {
    NameId nearest = 0;
    std::string path;
    for (const std::string& scope : scopes | std::views::drop(1)) {
      path += (path.empty() ? "" : ".") + scope;
      if (modules_.find(path) == kNoId) path = path.substr(0, path.rfind('_'));
      if (modules_.find(path) == kNoId) break;
      nearest = modules_.find(path);
    }
    return nearest;
  }

  Modules& modules_;
  bool is_own_export_;
};

}  // namespace

Modules find_node_modules(Graph& graph) {
  Modules modules;
  ModuleReader reader(graph.module_table, modules);
  for (GraphNode& node : graph.nodes) node.module = reader.module_of(node);
  return modules;
}

}  // namespace userbench
