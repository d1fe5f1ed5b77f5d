#pragma once

#include <string>
#include <vector>

#include "trace/profile/profile.hpp"
#include "trace/profile/table.hpp"

namespace userbench {

/// Compares two profiles by their means per step, with the largest change in self time first.
class ProfileDiff {
 public:
  ProfileDiff(const Profile& before, const Profile& after);

  [[nodiscard]] std::string render(const TableView& view, std::optional<std::size_t> width) const;
  [[nodiscard]] Json json() const;

 private:
  struct Side {
    double calls = 0;
    double self_us = 0;
  };

  struct Row {
    ProfileRow key;
    bool is_device = false;
    Side before;
    Side after;

    [[nodiscard]] double change_us() const { return after.self_us - before.self_us; }
  };

  [[nodiscard]] Row total(bool is_device) const;
  [[nodiscard]] std::string render_part(bool is_device, const TableView& view,
                                        std::optional<std::size_t> width) const;

  std::size_t steps_before_;
  std::size_t steps_after_;
  std::vector<Row> rows_;
};

}  // namespace userbench
