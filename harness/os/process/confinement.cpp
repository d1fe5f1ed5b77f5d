#include "os/process/confinement.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>
#include <set>

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "os/files/folders.hpp"
#include "os/process/process.hpp"

namespace userbench {
namespace {

// The headers of the oldest Linux that we build for lack Landlock.
constexpr long kCreateRuleset = 444;
constexpr long kAddRule = 445;
constexpr long kRestrictSelf = 446;
constexpr std::uint64_t kWriteOrTruncate = (1U << 1U) | (1U << 14U);

struct [[gnu::packed]] PathRule {
  std::uint64_t rights;
  std::int32_t folder;
};

/// Returns every right to change files that this kernel's Landlock knows, which is none without it.
std::uint64_t rights_to_change() {
  constexpr std::array<std::uint64_t, 4> kByVersion{0, 0x1ff2, 0x3ff2, 0x7ff2};
  const long version = syscall(kCreateRuleset, nullptr, 0, 1);
  return kByVersion.at(static_cast<std::size_t>(std::clamp(version, 0L, 3L)));
}

Descriptor open_place(const fs::path& path) {
  return Descriptor(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
}

/// Such a name needs no escaping among a mount's options, and no later mount covers it.
std::string name_of_open(const Descriptor& place) {
  return fmt::format("/proc/self/fd/{}", place.get());
}

bool has_mount_inside(const fs::path& folder) {
  constexpr std::size_t kMountPoint = 4;
  const std::string start = boost::replace_all_copy((folder / "").string(), " ", "\\040");
  return std::ranges::any_of(
      split(try_read_file("/proc/self/mountinfo").value_or(""), '\n'),
      [&](const std::string& line) { return split(line, ' ').at(kMountPoint).starts_with(start); });
}

bool become_own_user() {
  const std::string user = fmt::format("{0} {0} 1", geteuid());
  const std::string group = fmt::format("{0} {0} 1", getegid());
  const auto set = [](const char* file, std::string_view text) {
    return write_all(Descriptor(open(file, O_WRONLY | O_CLOEXEC)).get(), text);
  };
  return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && set("/proc/self/setgroups", "deny") &&
         set("/proc/self/uid_map", user) && set("/proc/self/gid_map", group);
}

/// Returns the kinds of namespace that this process made for the mounts, or none on failure.
std::string mount_overlays(const std::vector<Overlay>& overlays,
                           const std::vector<fs::path>& real) {
  // In a user namespace even root has no rights to other users' files, so that comes second.
  const bool is_privileged = unshare(CLONE_NEWNS) == 0;
  // There, only a file of our own user and group can be taken into a layer.
  const auto is_ours = [](const Overlay& overlay) {
    struct stat facts{};
    return stat(overlay.folder.c_str(), &facts) == 0 && facts.st_uid == geteuid() &&
           facts.st_gid == getegid();
  };
  if (!is_privileged && (!std::ranges::all_of(overlays, is_ours) || !become_own_user())) return "";
  if (mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0) return "";
  const std::vector<Descriptor> kept = mapped(real, open_place);
  const auto parts = mapped(overlays, [](const Overlay& overlay) {
    return std::array{open_place(overlay.folder), open_place(overlay.layer),
                      open_place(overlay.layer.string() + ".work")};
  });
  for (std::size_t index = 0; index < overlays.size(); ++index) {
    const auto& [lower, upper, work] = parts[index];
    const std::string options = fmt::format(
        "lowerdir={},upperdir={},workdir={}{}", name_of_open(lower), name_of_open(upper),
        name_of_open(work), is_privileged ? ",redirect_dir=on" : ",userxattr");
    if (mount("overlay", overlays[index].folder.c_str(), "overlay", 0, options.c_str()) != 0)
      return "";
    // An overlay that cannot use its layer is mounted all the same, but only for reading.
    if (access(overlays[index].folder.c_str(), W_OK) != 0) return "";
  }
  for (std::size_t index = 0; index < real.size(); ++index) {
    const std::string source = name_of_open(kept[index]);
    if (mount(source.c_str(), real[index].c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0)
      return "";
  }
  return is_privileged ? "mnt" : "user mnt";
}

}  // namespace

ConfinementEntry::ConfinementEntry(const Confinement& confinement)
    : namespaces_(mapped(confinement.namespaces, [](const std::string& path) {
        return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
      })) {
  if (confinement.writable.empty()) return;
  const std::uint64_t rights = rights_to_change();
  const Descriptor& rules =
      rules_.emplace(static_cast<int>(syscall(kCreateRuleset, &rights, sizeof rights, 0)));
  for (const std::string& path : confinement.writable) {
    const Descriptor place = open_place(path);
    std::error_code gone;
    const PathRule rule{fs::is_directory(path, gone) ? rights : rights & kWriteOrTruncate,
                        place.get()};
    syscall(kAddRule, rules.get(), 1, &rule, 0);
  }
}

bool ConfinementEntry::enter() const {
  const auto join = [](const Descriptor& space) { return setns(space.get(), 0) == 0; };
  return std::ranges::all_of(namespaces_, join) &&
         (!rules_ || (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                      syscall(kRestrictSelf, rules_->get(), 0) == 0));
}

std::optional<OverlaidView> OverlaidView::make(const std::vector<Overlay>& overlays,
                                               const std::vector<fs::path>& real) {
  if (std::ranges::any_of(overlays, has_mount_inside, &Overlay::folder)) return std::nullopt;
  for (const Overlay& overlay : overlays) {
    create_folders(overlay.layer);
    create_folders(overlay.layer.string() + ".work");
  }
  Pipe report = make_pipe();
  const ChildProcess maker([&] {
    return fork_helper("overlays", {report.write_end.get()}, [&] {
      die_with_parent();
      write_all(report.write_end.get(), mount_overlays(overlays, real));
      report.write_end = {};
      pause();
    });
  });
  report.write_end = {};
  OverlaidView view;
  for (const std::string& kind : split(read_all(report.read_end.get()).value_or(""), ' ')) {
    const std::string path = fmt::format("/proc/{}/ns/{}", maker.pid(), kind);
    if (!view.namespaces_.emplace_back(open(path.c_str(), O_RDONLY | O_CLOEXEC)))
      return std::nullopt;
  }
  return view.namespaces_.empty() ? std::nullopt : std::optional(std::move(view));
}

Confinement OverlaidView::confinement() const {
  return {.namespaces = mapped(namespaces_, [](const Descriptor& space) {
            return fmt::format("/proc/{}/fd/{}", getpid(), space.get());
          })};
}

std::optional<Confinement> write_protection(const std::vector<fs::path>& folders,
                                            const std::vector<fs::path>& open) {
  if (rights_to_change() == 0) return std::nullopt;
  // A model could not make these itself, as our own cache lies beside them.
  for (const char* name : {"torch", "huggingface"}) {
    std::error_code read_only;
    if (const fs::path caches = cache_folder().parent_path(); caches.filename() == ".cache")
      fs::create_directory(caches / name, read_only);
  }
  std::set<fs::path> above;
  for (fs::path folder : folders)
    while (folder.has_relative_path()) above.insert(folder = folder.parent_path());
  Confinement confinement{.writable = {open.begin(), open.end()}};
  for (const fs::path& parent : above) {
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(parent, unreadable)) {
      if (!entry.is_symlink(unreadable) && !above.contains(entry) && !is_inside_any(entry, folders))
        confinement.writable.push_back(entry.path());
    }
  }
  return confinement;
}

}  // namespace userbench
