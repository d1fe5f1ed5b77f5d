#pragma once

#include <sched.h>

#include "base/non_copyable.hpp"

namespace userbench {

inline cpu_set_t own_cpus() {
  cpu_set_t cpus{};
  sched_getaffinity(0, sizeof cpus, &cpus);
  return cpus;
}

/// OpenMP binds the main thread of every worker to the same core, where they would load one after
/// the other. While this lives, the calling thread may run on any of `cpus` again.
class UnboundThread : NonCopyable {
 public:
  explicit UnboundThread(const cpu_set_t& cpus) : is_bound_(!CPU_EQUAL(&cpus, &bound_)) {
    if (is_bound_) sched_setaffinity(0, sizeof cpus, &cpus);
  }
  ~UnboundThread() {
    if (is_bound_) sched_setaffinity(0, sizeof bound_, &bound_);
  }

 private:
  cpu_set_t bound_ = own_cpus();
  bool is_bound_;
};

}  // namespace userbench
