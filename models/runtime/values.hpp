#pragma once

#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

#include <functional>

namespace userbench {

// Arguments and outputs are trees of tensors, plain values and containers.

using Values = std::vector<c10::IValue>;

struct Arguments {
  Values values;
  /// The keyword of each value. It is empty for a positional one, and those come first.
  std::vector<std::string> names;
};

/// Appends the tensors that `value` is or holds, in order.
void collect_tensors(const c10::IValue& value, std::vector<at::Tensor>& tensors);
std::vector<at::Tensor> tensors_in(const Values& values);

/// Returns a copy of the tree with each tensor changed.
c10::IValue map_tensors(const c10::IValue& value,
                        const std::function<at::Tensor(const at::Tensor&)>& change);

/// Joins `count` copies of a request as a server makes a batch: along each tensor's first axis of
/// `batch_size`, or else its very first.
Values batched(const Values& request, int count, std::optional<std::int64_t> batch_size);

/// Returns a hash that changes with any tensor's shape or content, and with any container's size.
std::size_t fingerprint(const Values& values);

/// The memory of the tensors. A storage that several share counts once.
std::int64_t bytes_held(const std::vector<at::Tensor>& tensors);

/// Returns the arguments in a method's order, with its defaults and as its types. Throws an error
/// that says what the method takes if they do not fit.
Values bind_to_method(const Arguments& arguments, const c10::FunctionSchema& method);

}  // namespace userbench
