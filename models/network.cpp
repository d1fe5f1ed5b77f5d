#include "models/network.hpp"

#include "models/resnet.hpp"
#include "protocol/worker.hpp"

namespace userbench {

std::shared_ptr<Network> make_network(const ModelDefinition& definition) {
  if (definition.architecture == "resnet") return make_resnet(definition.parameters);
  if (!definition.source.empty())
    throw std::runtime_error("unknown model '" + definition.source +
                             "'; 'userbench list' shows those of this worker");
  throw Unsupported("this worker has no architecture '" + definition.architecture + "'");
}

}  // namespace userbench
