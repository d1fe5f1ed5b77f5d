#include "models/spec/input_size.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/errors.hpp"

namespace userbench {

void require_possible_inputs(const ModelDefinition& sized, std::int64_t batch_size,
                             const std::string& case_id) {
  constexpr double kMostElements = 1e13;
  for (const InputSpec& input : sized.inputs) {
    Sizes shape = input.shape;
    std::ranges::replace(shape, kBatchDimension, batch_size);
    double elements = 1;
    for (const std::int64_t size : shape) elements *= static_cast<double>(size);
    if (elements <= kMostElements) continue;
    throw InputError(
        fmt::format("{}: an input of {} has more than {:g} elements, the limit; use smaller sizes",
                    case_id, fmt::join(shape, "x"), kMostElements));
  }
}

}  // namespace userbench
