#include "os/files/destinations.hpp"

#include <sys/stat.h>

#include <mutex>
#include <set>

#include "base/errors.hpp"
#include "os/process/process.hpp"

namespace userbench {
namespace {

/// Returns whether the file was an input, and makes it one if `adds`.
bool look_up_input(const fs::path& file, bool adds) {
  static std::mutex mutex;
  static std::set<std::pair<dev_t, ino_t>> inputs;
  struct stat facts{};
  if (stat(file.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return false;
  const std::scoped_lock lock(mutex);
  const std::pair identity(facts.st_dev, facts.st_ino);
  return adds ? !inputs.insert(identity).second : inputs.contains(identity);
}

}  // namespace

void note_input(const fs::path& file) { look_up_input(file, true); }

bool is_tracked_by_git(const fs::path& file) {
  if (std::error_code absent; !fs::is_regular_file(file, absent)) return false;
  const fs::path real = fs::canonical(file);
  return capture_output({"git", "-C", real.parent_path(), "--literal-pathspecs", "-c",
                         "core.fsmonitor=false", "ls-files", "--error-unmatch", "--",
                         real.filename()})
      .has_value();
}

void require_report_destination(const fs::path& file, std::string_view flag) {
  const auto refuse = [&](std::string_view reason) {
    throw InputError("{}: {}; name another file", flag, reason);
  };
  if (look_up_input(file, false))
    refuse(fmt::format("it would replace {}, which this command reads", file.string()));
  if (is_tracked_by_git(file))
    refuse(fmt::format("it would replace {}, which git tracks", file.string()));
  try {
    require_writable(file);
  } catch (const InputError& error) {
    refuse(error.what());
  }
}

void write_report(const fs::path& file, std::string_view flag, std::string_view text) {
  require_report_destination(file, flag);
  write_file(file, text);
}

}  // namespace userbench
