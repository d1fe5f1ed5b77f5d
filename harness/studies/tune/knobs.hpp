#pragma once

#include <vector>

#include "os/input/options.hpp"
#include "studies/tune/space.hpp"

namespace userbench::cpu {

struct TuningLicence {
  bool lower_precision = false;
  bool several_instances = false;
};

/// What `tune` may change in a case. What `options` set is left as it is.
std::vector<Knob> knobs_for(const PlannedCase& stock, const Options& options,
                            TuningLicence licence);

}  // namespace userbench::cpu
