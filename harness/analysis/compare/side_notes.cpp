#include "analysis/compare/side_notes.hpp"

#include <fmt/format.h>

#include "base/sequences.hpp"
#include "base/text.hpp"

namespace userbench {

void SideNotes::add(const std::string& case_id, const std::vector<std::string>& control,
                    const std::vector<std::string>& treatment) {
  const auto note = [&](std::string_view sides, const std::string& text) {
    const auto [position, is_new] =
        positions_.try_emplace(fmt::format("{}: {}", sides, text), notes_.size());
    if (is_new) notes_.push_back({position->first});
    std::vector<std::string>& cases = notes_[position->second].cases;
    if (cases.empty() || cases.back() != case_id) cases.push_back(case_id);
  };
  for (const std::string& text : control)
    note(has_item(treatment, text) ? "both sides" : "the control", text);
  for (const std::string& text : treatment)
    if (!has_item(control, text)) note("the treatment", text);
}

std::vector<std::string> SideNotes::all() const {
  return mapped(notes_, [](const Note& note) {
    return fmt::format("{}, {}", list_briefly(note.cases), note.text);
  });
}

}  // namespace userbench
