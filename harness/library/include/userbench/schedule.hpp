#pragma once

namespace userbench {

/// Which steps to record, as in torch.profiler: after `skip_first`, each cycle lets `wait` and
/// `warmup` steps pass and records `active`. A `repeat` of 0 never ends.
struct Schedule {
  int wait = 0;
  int warmup = 0;
  int active = 1;
  int repeat = 0;
  int skip_first = 0;
};

}  // namespace userbench
