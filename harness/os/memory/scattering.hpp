#pragma once

namespace userbench {

/// A process scatters its heap only if it has this variable.
inline constexpr const char* kScatterVariable = "USERBENCH_SCATTER_HEAP";

/// Leaves small blocks and holes of random sizes in the heap. Without them, each process of a model
/// has its tensors at the same distances, which can favour it over a near twin by a few percent.
void scatter_heap();

}  // namespace userbench
