#include "library/counting/callgrind_parser.hpp"

#include <algorithm>
#include <utility>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "library/counting/function_names.hpp"

// The format is described in the Valgrind manual's "Callgrind Format Specification".
namespace userbench {
namespace {

struct Function {
  std::string_view library;
  std::string_view file;
  std::string_view name;

  auto operator<=>(const Function&) const = default;

  [[nodiscard]] bool is_unnamed() const { return name.starts_with("0x"); }

  /// Callgrind writes the deeper levels of a recursion as "name'2".
  [[nodiscard]] std::string_view outermost_name() const {
    const std::size_t mark = name.rfind('\'');
    const bool is_deeper = mark != std::string_view::npos && parse_integer(name.substr(mark + 1));
    return is_deeper ? name.substr(0, mark) : name;
  }
};

struct Costs {
  std::int64_t self = 0;
  /// The cost of each callee, including everything that it calls.
  std::map<Function, std::int64_t> callees;
};

using CallGraph = std::map<Function, Costs>;

class Parser {
 public:
  explicit Parser(std::string_view source) : source_(source) {}

  CallGraph parse(std::string_view text) {
    while (!text.empty()) {
      const std::size_t end = std::min(text.find('\n'), text.size());
      ++line_number_;
      read_line(trim(text.substr(0, end)));
      text.remove_prefix(std::min(end + 1, text.size()));
    }
    if (!column_) fail("not a Callgrind file, as it has no 'events:' line");
    if (!stated_total_) fail("the file is cut off, as it has no 'totals:' line");
    if (*stated_total_ != total_)
      fail(fmt::format("its costs add up to {}, and its total is {}", total_, *stated_total_));
    return std::move(graph_);
  }

 private:
  using Names = std::map<std::string_view, std::string_view>;

  [[noreturn]] void fail(const std::string& problem) const {
    throw InputError("{}:{}: {}", source_, line_number_, problem);
  }

  void read_line(std::string_view line) {
    if (line.empty() || line.starts_with('#')) return;
    if (line.find_first_of("0123456789+-*") == 0) {
      read_cost(line);
      return;
    }
    const std::size_t sign = line.find_first_of(":=");
    if (sign == std::string_view::npos) fail("not a line of a Callgrind file");
    const std::string_view value = trim(line.substr(sign + 1));
    if (line[sign] == ':') {
      read_header(line.substr(0, sign), value);
    } else {
      read_position(line.substr(0, sign), value);
    }
  }

  void read_header(std::string_view key, std::string_view value) {
    if (key == "positions") positions_ = split(value, ' ').size();
    if (key == "totals") {
      stated_total_ = stated_total_.value_or(0);
      add(*stated_total_, instructions_in(value, 0));
    }
    if (key != "events") return;
    const std::vector<std::string> events = split(value, ' ');
    column_ = static_cast<std::size_t>(std::ranges::find(events, "Ir") - events.begin());
    if (column_ == events.size())
      fail("it counts no instructions, as 'Ir' is not among its events");
  }

  void read_position(std::string_view key, std::string_view value) {
    if (key == "ob") {
      library_ = expand(libraries_, value);
    } else if (key == "fl") {
      file_ = inlined_file_ = expand(files_, value);
    } else if (key == "fi" || key == "fe") {
      inlined_file_ = expand(files_, value);
    } else if (key == "fn") {
      current_ = &graph_[{library_, file_, expand(functions_, value)}];
      inlined_file_ = file_;
    } else if (key == "cob") {
      callee_.library = expand(libraries_, value);
    } else if (key == "cfi" || key == "cfl") {
      callee_.file = expand(files_, value);
    } else if (key == "cfn") {
      callee_.name = expand(functions_, value);
    } else if (key == "calls") {
      is_call_ = true;
    } else if (key == "jfi") {
      expand(files_, value);
    } else if (key == "jfn") {
      expand(functions_, value);
    }
  }

  /// A name is written "(7) name" the first time, and "(7)" from then on.
  std::string_view expand(Names& names, std::string_view value) const {
    const std::size_t close = value.find(')');
    if (!value.starts_with('(') || close == std::string_view::npos) return value;
    const std::string_view number = value.substr(1, close - 1);
    if (!parse_integer(number)) return value;
    if (const std::string_view name = trim(value.substr(close + 1)); !name.empty())
      names[number] = name;
    if (!names.contains(number)) fail(fmt::format("the name ({}) was never defined", number));
    return names.at(number);
  }

  void read_cost(std::string_view line) {
    if (current_ == nullptr) fail("a cost comes before any 'fn=' line");
    const std::int64_t cost = instructions_in(line, positions_);
    add(all_costs_, cost);
    if (!std::exchange(is_call_, false)) {
      current_->self += cost;
      total_ += cost;
      return;
    }
    if (callee_.library.empty()) callee_.library = library_;
    if (callee_.file.empty()) callee_.file = inlined_file_;
    current_->callees[std::exchange(callee_, {})] += cost;
  }

  /// Trailing zeros may be left out of a line.
  [[nodiscard]] std::int64_t instructions_in(std::string_view line, std::size_t skipped) const {
    if (!column_) fail("a cost comes before the 'events:' line");
    const std::vector<std::string> words = split(line, ' ');
    if (skipped + *column_ >= words.size()) return 0;
    const std::optional<std::int64_t> count = parse_integer(words[skipped + *column_]);
    if (count.value_or(-1) < 0) fail("a cost must be a whole number, and not negative");
    return *count;
  }

  void add(std::int64_t& sum, std::int64_t cost) const {
    if (__builtin_add_overflow(sum, cost, &sum)) fail("its costs are too large to add up");
  }

  std::string_view source_;
  std::size_t line_number_ = 0;
  std::size_t positions_ = 1;
  std::optional<std::size_t> column_;
  Names libraries_;
  Names files_;
  Names functions_;
  std::string_view library_;
  std::string_view file_ = "???";
  std::string_view inlined_file_ = "???";
  Function callee_;
  bool is_call_ = false;
  CallGraph graph_;
  Costs* current_ = nullptr;
  std::int64_t total_ = 0;
  /// This sum bounds every sum that is taken later, so none of those can overflow.
  std::int64_t all_costs_ = 0;
  std::optional<std::int64_t> stated_total_;
};

class Namer {
 public:
  explicit Namer(const CallGraph& graph) {
    for (const auto& [caller, costs] : graph) {
      for (const auto& [callee, cost] : costs.callees) {
        if (!callee.is_unnamed() || callee == caller) continue;
        auto& heaviest = heaviest_callers_[callee];
        heaviest = std::max(heaviest, {cost, caller});
      }
    }
  }

  std::string operator()(const Function& function) const {
    const std::string name = function.is_unnamed() ? unnamed_code_of(owner_of(function))
                                                   : std::string(function.outermost_name());
    if (function.library.empty()) return fmt::format("{}:{}", function.file, name);
    return fmt::format("{}:{} [{}]", function.file, name, function.library);
  }

 private:
  [[nodiscard]] std::string owner_of(Function function) const {
    constexpr int kLongestChain = 32;  // the callers may form a cycle
    for (int step = 0; step < kLongestChain; ++step) {
      const auto found = heaviest_callers_.find(function);
      if (found == heaviest_callers_.end() || found->second.second.library != function.library)
        break;
      function = found->second.second;
      if (!function.is_unnamed()) return brief_name(function.outermost_name());
    }
    return std::string(function.library.substr(function.library.rfind('/') + 1));
  }

  std::map<Function, std::pair<std::int64_t, Function>> heaviest_callers_;
};

}  // namespace

CallgrindStats parse_callgrind(std::string_view text, std::string_view source) {
  const CallGraph graph = Parser(source).parse(text);
  const Namer name_of(graph);
  std::vector<FunctionCount> exclusive;
  std::vector<FunctionCount> inclusive;
  for (const auto& [function, costs] : graph) {
    const std::string name = name_of(function);
    exclusive.push_back({costs.self, name});
    if (function.name != function.outermost_name()) continue;
    std::int64_t total = costs.self;
    for (const auto& [callee, cost] : costs.callees) {
      // Unnamed code that shares this name adds its own cost.
      const bool is_deeper = callee.name != callee.outermost_name();
      if (is_deeper || name_of(callee) != name) total += cost;
    }
    inclusive.push_back({total, name});
  }
  return {.exclusive_stats = FunctionCounts(exclusive),
          .inclusive_stats = FunctionCounts(inclusive, true)};
}

}  // namespace userbench
