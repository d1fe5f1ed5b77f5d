#include "present/race/wording.hpp"

#include <cmath>
#include <span>

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace userbench {
namespace {

constexpr std::size_t kErrorLayersNamed = 3;

std::string format_speedup(double speedup) { return fmt::format("{:.2f}x", speedup); }
std::string format_error(double error) { return fmt::format("{:.2g}", error); }

std::string heading_of(const std::string& quantity) {
  if (quantity == "sustained") return "Sustained";
  return quantity == "latency" ? "Latency" : quantity;
}

std::string describe_interval(const RaceEntry& entry) {
  return entry.interval ? fmt::format("{:.2f} to {:.2f}", entry.interval->low, entry.interval->high)
                        : "";
}

std::string describe_result(const Race& race, const RaceEntry& entry) {
  std::vector<std::string> words;
  if (entry.id == race.winner) words.emplace_back("winner");
  if (entry.id == race.reference) words.emplace_back("reference");
  if (entry.unchecked) {
    words.emplace_back("unchecked");
  } else if (!entry.accurate) {
    words.emplace_back(entry.output_error || !entry.notes.empty() ? "inaccurate" : "unchecked");
  }
  // An inaccurate entry's figure is rough, and a tie with it takes nothing from an accurate one.
  const auto is_equal = [&](const RaceEntry& other) {
    return &other != &entry && other.rank == entry.rank && (other.accurate || !entry.accurate);
  };
  if (entry.tied && std::ranges::any_of(race.entries, is_equal)) words.emplace_back("tied");
  if (entry.dropped) words.emplace_back("dropped early");
  return join(words, ", ");
}

/// Returns the error rounded up to two digits, so that it accepts the entry as a tolerance.
double tolerance_for(double error) {
  const double unit = std::pow(10, std::floor(std::log10(error)) - 1);
  return (std::floor(error / unit) + 1) * unit;
}

std::string describe_win(const Race& race, const RaceEntry& winner, const Quoter& quote) {
  const RaceEntry* reference = find_item(race.entries, race.reference, &RaceEntry::id);
  std::string text = fmt::format("The winner is {}", quote(winner.name));
  if (reference != nullptr && reference != &winner) {
    text += fmt::format(", {} as fast as {}", format_speedup(winner.speedup.value_or(1)),
                        quote(reference->name));
    if (winner.interval) text += fmt::format(" ({})", describe_interval(winner));
  }
  std::vector<std::string> equals;
  for (const RaceEntry& other : race.entries)
    if (&other != &winner && other.rank == winner.rank && other.accurate)
      equals.push_back(quote(other.name));
  return text + (equals.empty()
                     ? "."
                     : fmt::format(". It cannot be told apart from {}.", join(equals, ", ")));
}

/// Joins the names of the entries that have the same thing to say.
class Grouped {
 public:
  void add(const std::string& name, const std::string& text) {
    if (!has_item(groups_, text, &Group::text)) groups_.push_back({text});
    find_item(groups_, text, &Group::text)->names.push_back(name);
  }

  /// `ran` names the entries that ran, which need no list if there are many.
  [[nodiscard]] std::vector<std::string> sentences(const std::vector<std::string>& ran) const {
    return mapped(groups_, [&](const Group& group) {
      return (group.names == ran && ran.size() > 2 ? "Every entry" : join(group.names, ", ")) +
             ": " + group.text;
    });
  }

 private:
  struct Group {
    std::string text;
    std::vector<std::string> names;
  };
  std::vector<Group> groups_;
};

std::string describe_error_layers(const RaceEntry& entry, const Quoter& quote) {
  const auto named = mapped(
      entry.error_layers | std::views::take(kErrorLayersNamed), [&](const LayerError& layer) {
        return fmt::format("{} ({})", quote(layer.module.empty() ? "the model" : layer.module),
                           format_error(layer.error.value_or(0)));
      });
  return fmt::format(
      "These layers add the most error when each alone has the lower precision: {}. 'run cpu "
      "--keep-fp32' keeps a layer in fp32.",
      join(named, ", "));
}

std::string describe_time(const LayerTime& layer) {
  return layer.ms == 0 && layer.fused_ms > 0 ? "fused" : format_duration(layer.ms);
}

/// Returns the modules to show, in the order of the entry that has the most.
std::vector<std::string> shown_modules(const std::vector<const RaceEntry*>& entries,
                                       const TableView& view) {
  std::vector<const RaceEntry*> fullest_first = entries;
  std::ranges::stable_sort(fullest_first, std::greater{},
                           [](const RaceEntry* entry) { return entry->layers.size(); });
  std::vector<std::string> modules;
  std::map<std::string, double> shares;
  for (const RaceEntry* entry : fullest_first) {
    const double whole_ms = std::ranges::max(entry->layers, {}, &LayerTime::ms).ms;
    for (auto place = modules.begin(); const LayerTime& layer : entry->layers) {
      place = 1 + (shares.contains(layer.module) ? std::ranges::find(modules, layer.module)
                                                 : modules.insert(place, layer.module));
      shares[layer.module] = std::max(shares[layer.module], whole_ms > 0 ? layer.ms / whole_ms : 0);
    }
  }
  std::vector<std::string> largest = modules;
  std::ranges::stable_sort(largest, std::greater{},
                           [&](const std::string& module) { return shares.at(module); });
  largest.resize(view.shown_of(largest.size()));
  std::erase_if(modules, [&](const std::string& module) { return !has_item(largest, module); });
  return modules;
}

}  // namespace

Grid ranking_grid(const Race& race) {
  Grid grid{{"Rank", "Entry", heading_of(race.quantity), "Speed-up", "Interval", "Error", "Prepare",
             "Peak memory", "Result"}};
  for (const RaceEntry& entry : race.entries) {
    if (!entry.rank) continue;
    grid.push_back(
        {fmt::format("{}{}", entry.tied ? "=" : "", *entry.rank), entry.name,
         format_quantity(entry.value.value_or(0), race.unit),
         format_speedup(entry.speedup.value_or(1)),
         entry.id == race.reference ? "" : describe_interval(entry),
         entry.output_error ? format_error(*entry.output_error) : "unknown",
         entry.prepare_s ? fmt::format("{:.1f} s", *entry.prepare_s) : "",
         entry.peak_rss_bytes ? format_bytes(static_cast<double>(*entry.peak_rss_bytes)) : "",
         describe_result(race, entry)});
  }
  return grid;
}

Grid layer_grid(const Race& race, const TableView& view) {
  std::vector<const RaceEntry*> entries;
  for (const RaceEntry& entry : race.entries)
    if (!entry.layers.empty()) entries.push_back(&entry);
  if (entries.empty()) return {};
  Grid grid{{"Module"}};
  grid.front() += mapped(entries, &RaceEntry::name);
  for (const std::string& module : shown_modules(entries, view)) {
    std::vector<std::string>& row = grid.emplace_back(1, module.empty() ? "(whole model)" : module);
    for (const RaceEntry* entry : entries) {
      const LayerTime* layer = find_item(entry->layers, module, &LayerTime::module);
      row.push_back(layer == nullptr ? "-" : describe_time(*layer));
    }
  }
  return grid;
}

double bar_share(const Race& race, const RaceEntry& entry) {
  return entry.speedup.value_or(0) / race.entries.front().speedup.value_or(1);
}

std::vector<std::string> verdict_sentences(const Race& race, const Quoter& quote) {
  const RaceEntry* winner = find_item(race.entries, race.winner, &RaceEntry::id);
  if (winner == nullptr) return {"There is no winner, as the reference has not been timed."};
  const auto ran = std::ranges::count(race.entries, Status::kOk, &RaceEntry::status);
  const std::string count = ran == std::ssize(race.entries)
                                ? fmt::format("All {} entries ran.", ran)
                                : fmt::format("{}{} of {} entries ran.", ran == 1 ? "Only " : "",
                                              ran, race.entries.size());
  std::vector sentences{describe_win(race, *winner, quote) +
                        (race.entries.size() > 1 ? ' ' + count : "")};
  // An entry is worth a sentence if it is far more accurate than every faster one.
  for (double least_error = std::numeric_limits<double>::infinity();
       const RaceEntry& entry : std::span(race.entries.data(), winner)) {
    const double error = entry.output_error.value_or(0);
    if (error <= race.tolerance || error > least_error / 2) continue;
    least_error = error;
    sentences.push_back(
        fmt::format("{} reaches {}, but its error of {} is past the tolerance of {:g}; --tolerance "
                    "{} would accept it.",
                    quote(entry.name), format_speedup(entry.speedup.value_or(1)),
                    format_error(entry.output_error.value_or(0)), race.tolerance,
                    format_error(tolerance_for(entry.output_error.value_or(1)))));
  }
  return sentences;
}

std::vector<std::string> remark_sentences(const Race& race, const Quoter& quote) {
  Grouped remarks;
  std::vector<std::string> ran;
  for (const RaceEntry& entry : race.entries) {
    const std::string name = quote(entry.name);
    if (entry.status == Status::kOk) ran.push_back(name);
    if (entry.status == Status::kPending) {
      remarks.add(name, "it has not been measured yet");
    } else if (entry.status != Status::kOk) {
      remarks.add(name, fmt::format("{}: {}", to_string(entry.status),
                                    quote(entry.error.substr(0, entry.error.find('\n')))));
    }
    for (const std::string& note : entry.notes) remarks.add(name, quote(note));
    if (!entry.error_layers.empty()) remarks.add(name, describe_error_layers(entry, quote));
  }
  std::vector<std::string> sentences = remarks.sentences(ran);
  return sentences += mapped(race.notes, quote);
}

}  // namespace userbench
