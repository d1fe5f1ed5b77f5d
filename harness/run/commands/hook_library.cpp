// A command may replace PYTHONPATH before it starts Python. This library is preloaded into all its
// processes, and puts the hook's folder back in front. It uses only the C library, so that it
// brings no other into the user's programs.

#include <cstdio>
#include <cstdlib>
#include <cstring>

// NOLINTBEGIN(readability-identifier-naming,cppcoreguidelines-*,concurrency-mt-unsafe)
extern "C" [[gnu::weak]] void Py_Initialize();

namespace {

[[gnu::constructor]] void lead_python_path() {
  // A shell has a setenv of its own, which does not work this early.
  if (&Py_Initialize == nullptr) return;
  const char* hook = std::getenv("USERBENCH_HOOK");
  const char* given = std::getenv("PYTHONPATH");
  if (given == nullptr) given = "";
  if (hook == nullptr || std::strstr(given, hook) == given) return;
  char* path = nullptr;
  if (asprintf(&path, "PYTHONPATH=%s%s%s", hook, *given == 0 ? "" : ":", given) > 0) putenv(path);
}

}  // namespace
// NOLINTEND(readability-identifier-naming,cppcoreguidelines-*,concurrency-mt-unsafe)
