#include "library/tracer/identity.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "os/process/process.hpp"

namespace userbench {
namespace {

[[maybe_unused]] const int kForgottenInChildren =
    pthread_atfork(nullptr, nullptr, [] { known_identity = {}; });

}  // namespace

ThreadIdentity learn_identity() { return known_identity = {getpid(), this_thread_id()}; }

bool is_alive(ThreadIdentity identity) {
  return syscall(SYS_tgkill, identity.process, identity.thread, /*signal: none*/ 0) == 0 ||
         errno != ESRCH;
}

}  // namespace userbench
