#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "os/files/files.hpp"

// Two ways to keep a process, and all that it starts, from changing some folders.
namespace userbench {

struct Confinement {
  /// The namespaces to join, in their order.
  std::vector<std::string> namespaces;
  /// If there are any, Landlock refuses a write anywhere else.
  std::vector<std::string> writable;

  bool operator==(const Confinement&) const = default;

  JSON_MEMBERS(namespaces, writable)
};

/// All that it takes to enter a confinement, as a forked child must not allocate.
class ConfinementEntry {
 public:
  explicit ConfinementEntry(const Confinement& confinement);

  /// Returns false, with errno set, on failure. The current folder may be another afterwards.
  [[nodiscard]] bool enter() const;

 private:
  std::vector<Descriptor> namespaces_;
  std::optional<Descriptor> rules_;
};

/// What is written to `folder` goes to `layer`, whose files also cover the folder's own.
struct Overlay {
  fs::path folder;
  fs::path layer;
};

/// Namespaces in which some folders have overlays. They last as long as this, or a process in them.
class OverlaidView {
 public:
  /// The `real` folders stay as they are, even inside an overlay. Returns nothing if the kernel
  /// refuses, or if a folder has a mount in it, which an overlay would hide.
  static std::optional<OverlaidView> make(const std::vector<Overlay>& overlays,
                                          const std::vector<fs::path>& real);

  [[nodiscard]] Confinement confinement() const;

 private:
  std::vector<Descriptor> namespaces_;
};

/// Returns a confinement that refuses writes in `folders`, apart from their `open` parts, or
/// nothing if the kernel lacks Landlock. It can only allow, so a folder above them takes no new
/// file either.
std::optional<Confinement> write_protection(const std::vector<fs::path>& folders,
                                            const std::vector<fs::path>& open);

}  // namespace userbench
