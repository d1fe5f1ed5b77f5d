#pragma once

namespace userbench {

struct ThreadIdentity {
  int process = 0;
  int thread = 0;

  bool operator==(const ThreadIdentity&) const = default;
};

/// The cached identity is zero until the thread first asks, and again in a forked child.
inline thread_local ThreadIdentity known_identity;

ThreadIdentity learn_identity();

/// The calling thread's identity, which takes no system call once it is cached.
inline ThreadIdentity own_identity() {
  return known_identity.thread != 0 ? known_identity : learn_identity();
}

bool is_alive(ThreadIdentity identity);

}  // namespace userbench
