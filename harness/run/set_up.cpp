#include "run/set_up.hpp"

#include <unistd.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "os/process/process.hpp"

namespace userbench {

std::optional<std::string> run_set_up_script(const char* variable, const std::string& failure) {
  const std::string script = environment_variables()[variable];
  if (script.empty()) return std::nullopt;
  const Descriptor printed = make_memory_file("");
  const ExitStatus status =
      ChildProcess({.arguments = {script}, .descriptors = {{STDOUT_FILENO, printed.get()}}}).wait();
  if (status.code != 0 || status.signal != 0) throw InputError(failure);
  lseek(printed.get(), 0, SEEK_SET);
  return std::string(trim(read_all(printed.get()).value_or("")));
}

}  // namespace userbench
