#pragma once

namespace userbench {

struct ThreadIdentity {
  int process = 0;
  int thread = 0;

  bool operator==(const ThreadIdentity&) const = default;
};

/// Zero until the thread first asks, and again in a forked child.
inline thread_local ThreadIdentity known_identity;

ThreadIdentity learn_identity();

/// The caller's, without a system call.
inline ThreadIdentity own_identity() {
  return known_identity.thread != 0 ? known_identity : learn_identity();
}

bool is_alive(ThreadIdentity identity);

}  // namespace userbench
