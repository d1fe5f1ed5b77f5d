#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <c10/util/accumulate.h>

#include "library/tensors/dtypes.hpp"
#include "userbench/fuzzer.hpp"

namespace userbench {

at::Tensor TensorProperties::make() const {
  constexpr std::int64_t kIntegerLimit = 127;
  const at::Generator generator = at::detail::createCPUGenerator(seed);
  const at::Tensor memory =
      at::empty({numel() * c10::multiply_integers(steps)}, dtype_named(dtype));
  if (memory.is_floating_point()) {
    memory.uniform_(0, 1, generator);
  } else if (memory.scalar_type() == at::kBool) {
    memory.random_(generator);
  } else {
    memory.random_(1, kIntegerLimit, generator);
  }
  // The result is detached, so that autograd does not treat it as a view.
  return memory.as_strided(size, strides()).detach();
}

}  // namespace userbench
