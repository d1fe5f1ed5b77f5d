#pragma once

#include <map>
#include <string>
#include <vector>

namespace userbench {

/// Gathers what was noted of the sides of a comparison's cases, and says each thing once.
class SideNotes {
 public:
  void add(const std::string& case_id, const std::vector<std::string>& control,
           const std::vector<std::string>& treatment);

  /// Returns sentences such as "mlp-eval, the treatment: ...".
  [[nodiscard]] std::vector<std::string> all() const;

 private:
  struct Note {
    /// It names the sides, and then says what was noted of them.
    std::string text;
    std::vector<std::string> cases;
  };

  std::vector<Note> notes_;
  std::map<std::string, std::size_t> positions_;
};

}  // namespace userbench
