#include "trace/profile/csv.hpp"

#include "base/escaping.hpp"
#include "base/json.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"

namespace userbench {
namespace {

std::string cell_of(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_array()) return csv_text(join(value, ";"));
  return value.is_string() ? csv_text(value.get<std::string>()) : dump_line(value);
}

}  // namespace

std::string profile_csv(const Profile& profile) {
  Json document = profile;
  Json rows = std::move(document.at("rows"));
  for (Json& row : rows)
    if (!profile.device_rows.empty()) row["device"] = false;
  for (Json row : document.value("device_rows", Json::array())) {
    row["device"] = true;
    rows.push_back(std::move(row));
  }
  std::vector<std::string> keys{"name", "calls", "self_us", "total_us"};
  for (const Json& row : rows) {
    for (const auto& [key, value] : row.items())
      if (!has_item(keys, key)) keys.push_back(key);
  }
  std::string text = join(keys, ",") + '\n';
  for (const Json& row : rows) {
    std::vector<std::string> cells =
        mapped(keys, [&](const std::string& key) { return cell_of(row.value(key, Json())); });
    text += join(cells, ",") + '\n';
  }
  return text;
}

}  // namespace userbench
