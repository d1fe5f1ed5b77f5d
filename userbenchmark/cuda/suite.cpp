#include "userbenchmark/suite.hpp"

#include "run/options/device_options.hpp"

namespace userbench {
namespace cpu {
Suite suite();
}

namespace cuda {

// NOLINTNEXTLINE(misc-use-internal-linkage): registry.cpp declares it.
Suite suite() {
  Suite own = cpu::suite();
  own.name = "cuda";
  own.description = "Time and profile models' eval and train steps on a GPU";
  own.plan_cases = [plan = own.plan_cases](SuiteFile file, const Options& flags,
                                           Problems& problems) {
    Options defaults;
    defaults.add(device_option(), {"cuda", "run cuda"});
    file.options = defaults.overridden_by(file.options);
    std::vector<CaseSpec> cases = plan(file, flags, problems);
    if (std::ranges::any_of(cases, [](const CaseSpec& spec) { return spec.layout.hides_gpus; }))
      problems.add("--device: 'run cuda' is for a GPU; use 'run cpu'");
    return cases;
  };
  return own;
}

}  // namespace cuda
}  // namespace userbench
