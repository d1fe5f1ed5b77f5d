#pragma once

#include "analysis/findings/fixes.hpp"
#include "analysis/findings/ledger.hpp"
#include "base/sequences.hpp"

// Each rule looks for one kind of fault, and is named after it.
namespace userbench::rules {

using Found = std::optional<Finding>;

// These read what the kernel and the compiler counted, and need no profile.
Found threads(const Observation& seen);
Found page_faults(const Observation& seen);
Found memory_growth(const Observation& seen);
Found recompiles(const Observation& seen);

// These look at how a step is organised.
Found data_loading(const Observation& seen, Ledger& ledger);
Found optimizer_loop(const Observation& seen, Ledger& ledger);
Found graph_breaks(const Observation& seen, Ledger& ledger);
Found scalar_reads(const Observation& seen, Ledger& ledger);
Found gradients_in_eval(const Observation& seen, Ledger& ledger);
Found outside_model(const Observation& seen, Ledger& ledger);
Found tiny_operators(const Observation& seen, Ledger& ledger);

// These look at what its operators do.
Found float64(const Observation& seen, Ledger& ledger);
Found unfused_attention(const Observation& seen, Ledger& ledger);
Found unfolded_batch_norm(const Observation& seen, Ledger& ledger);
Found conversions(const Observation& seen, Ledger& ledger);
Found slow_kernel(const Observation& seen, Ledger& ledger);
Found dropout(const Observation& seen, Ledger& ledger);
Found full_precision(const Observation& seen, Ledger& ledger);

inline bool trains(const Observation& seen) {
  return seen.settings.trains() ||
         has_item(seen.profile.rows, Phase::kBackward, &ProfileRow::phase);
}

}  // namespace userbench::rules
