#include "engines/libtorch/build_info.hpp"

#include <torch/version.h>

#include "library/timer/libtorch.hpp"

namespace userbench {

Fields describe_libtorch() {
  Fields fields = describe_loaded_libtorch();
  // The library's own word comes first: it may not be the one whose headers we were built with.
  if (!field<std::string>(fields, "pytorch_version")) fields["pytorch_version"] = TORCH_VERSION;
  fields.insert({{"compiler", USERBENCH_COMPILER}, {"build_type", USERBENCH_BUILD_TYPE}});
  return fields;
}

}  // namespace userbench
