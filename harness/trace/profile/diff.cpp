#include "trace/profile/diff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/text_table.hpp"
#include "base/units.hpp"
#include "trace/profile/figures.hpp"

namespace userbench {
namespace {

std::string describe_steps(std::size_t steps) {
  return steps == 0 ? "the whole trace" : "the mean of " + format_count(steps, "step");
}

std::string describe_change(double before_us, double after_us) {
  if (before_us == after_us) return "";
  if (before_us == 0) return "new";
  return after_us == 0 ? "gone" : format_change(after_us / before_us);
}

}  // namespace

ProfileDiff::ProfileDiff(const Profile& before, const Profile& after)
    : steps_before_(before.steps.size()), steps_after_(after.steps.size()) {
  using Text = std::optional<std::string>;
  std::map<std::tuple<bool, std::string, Text, Text, std::optional<Phase>>, Row> rows;
  for (const auto& [profile, side] : {std::pair{&before, &Row::before}, {&after, &Row::after}}) {
    const auto steps = static_cast<double>(std::max<std::size_t>(profile->steps.size(), 1));
    for (const bool is_device : {false, true}) {
      for (const ProfileRow& own : is_device ? profile->device_rows : profile->rows) {
        Row& row = rows.try_emplace({is_device, own.name, own.shapes, own.module, own.phase},
                                    Row{own, is_device})
                       .first->second;
        (row.*side).calls += static_cast<double>(own.calls) / steps;
        (row.*side).self_us += own.self_us / steps;
      }
    }
  }
  for (auto& [key, row] : rows) rows_.push_back(std::move(row));
  std::ranges::stable_sort(rows_, std::greater{},
                           [](const Row& row) { return std::abs(row.change_us()); });
}

ProfileDiff::Row ProfileDiff::total(bool is_device) const {
  Row sum{.key = {.name = "(all)"}};
  for (const Row& row : rows_) {
    if (row.is_device != is_device) continue;
    sum.before = {sum.before.calls + row.before.calls, sum.before.self_us + row.before.self_us};
    sum.after = {sum.after.calls + row.after.calls, sum.after.self_us + row.after.self_us};
  }
  return sum;
}

std::string ProfileDiff::render_part(bool is_device, const TableView& view,
                                     std::optional<std::size_t> width) const {
  constexpr auto kLeft = TextTable::Align::kLeft;
  constexpr std::size_t kLongestName = 70;
  std::vector<Row> rows;
  std::ranges::copy_if(rows_, std::back_inserter(rows),
                       [&](const Row& row) { return row.is_device == is_device; });
  if (rows.empty()) return "";
  const std::size_t count = rows.size();
  const std::size_t shown = view.shown_of(count);
  rows.resize(shown);
  rows.push_back(total(is_device));
  TextTable table({{is_device ? "Device event" : "Name", kLeft},
                   {"A"},
                   {"B"},
                   {"Change"},
                   {"Relative"},
                   {"Calls"},
                   {"Phase", kLeft},
                   {"Module", kLeft},
                   {"Input shapes", kLeft}});
  for (const Row& row : rows) {
    const auto& [key, unused, before, after] = row;
    const std::string module = key.module.value_or(key.phase ? "(no module)" : "");
    table.add_row({std::string(truncate_to_width(key.name, kLongestName)),
                   format_time(before.self_us), format_time(after.self_us),
                   (row.change_us() > 0 ? "+" : "") + format_time(row.change_us()),
                   describe_change(before.self_us, after.self_us),
                   std::abs(before.calls - after.calls) < 1e-6
                       ? fmt::format("{:g}", before.calls)
                       : fmt::format("{:g} -> {:g}", before.calls, after.calls),
                   std::string(key.phase ? to_string(*key.phase) : ""),
                   key.module == "" ? "(the model itself)" : module, key.shapes.value_or("")});
  }
  return '\n' + table.fitted(width, {"Input shapes", "Calls", "Phase"}).render() +
         hidden_rows(shown, count);
}

std::string ProfileDiff::render(const TableView& view, std::optional<std::size_t> width) const {
  return fmt::format(
      "Self time: A is {}, and B {}. Two single traces cannot tell a change from noise.\n{}{}",
      describe_steps(steps_before_), describe_steps(steps_after_), render_part(false, view, width),
      render_part(true, view, width));
}

Json ProfileDiff::json() const {
  const Row all = total(false);
  Json json{{"schema_version", 1},
            {"a", {{"steps", steps_before_}, {"self_total_us", all.before.self_us}}},
            {"b", {{"steps", steps_after_}, {"self_total_us", all.after.self_us}}},
            {"rows", Json::array()}};
  for (const Row& row : rows_) {
    Json entry{{"name", row.key.name},
               {"delta_us", row.change_us()},
               {"a", {{"calls", row.before.calls}, {"self_us", row.before.self_us}}},
               {"b", {{"calls", row.after.calls}, {"self_us", row.after.self_us}}}};
    if (row.key.shapes) entry["shapes"] = *row.key.shapes;
    if (row.key.phase)
      entry.update({{"module", row.key.module}, {"phase", to_string(*row.key.phase)}});
    json[row.is_device ? "device_rows" : "rows"].push_back(std::move(entry));
  }
  return json;
}

}  // namespace userbench
