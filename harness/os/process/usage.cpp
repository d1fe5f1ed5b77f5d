#include "os/process/usage.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "os/machine/cpu_limits.hpp"
#include "os/machine/procfs.hpp"

namespace userbench {
namespace {

template <class Number>
void add(std::optional<Number>& sum, const std::optional<Number>& more) {
  if (more) sum = sum.value_or(0) + *more;
}

double ms_of(const timeval& time) {
  return (static_cast<double>(time.tv_sec) * 1e3) + (static_cast<double>(time.tv_usec) / 1e3);
}

std::optional<double> scaled(const std::optional<std::string>& text, double factor) {
  const std::optional<double> number = parse_number(text.value_or(""));
  return number ? std::optional(*number * factor) : std::nullopt;
}

std::optional<double> read_steal_ms(const std::vector<int>& cpus, const fs::path& root) {
  constexpr std::size_t kStealColumn = 8;
  const double tick_ms = 1e3 / static_cast<double>(sysconf(_SC_CLK_TCK));
  std::optional<double> total;
  for (const std::string& line : split(read_setting(root / "proc/stat"), '\n')) {
    if (!line.starts_with("cpu")) break;
    const std::vector<std::string> columns = split(line, ' ');
    if (columns.size() > kStealColumn &&
        has_item(cpus, parse_integer(columns.front().substr(3)).value_or(-1)))
      add(total, scaled(columns[kStealColumn], tick_ms));
  }
  return total;
}

std::optional<double> read_throttled_ms(const fs::path& root) {
  std::optional<double> total;
  for (const fs::path& group : control_groups("cpu", root)) {
    const std::string counters = read_setting(group / "cpu.stat");
    add(total, scaled(find_entry(counters, "throttled_usec"), 1e-3));  // version 2
    add(total, scaled(find_entry(counters, "throttled_time"), 1e-6));
  }
  return total;
}

}  // namespace

Usage& Usage::operator+=(const Usage& other) {
  for_each_figure([&](const char* /*key*/, auto figure) { add(this->*figure, other.*figure); });
  return *this;
}

Usage Usage::since(const Usage& earlier) const {
  Usage difference;
  for_each_figure([&](const char* /*key*/, auto figure) {
    if (this->*figure && earlier.*figure)
      difference.*figure = *(this->*figure) - *(earlier.*figure);
  });
  return difference;
}

Usage process_usage() {
  rusage counted{};
  return getrusage(RUSAGE_SELF, &counted) == 0 ? usage_of(counted) : Usage{};
}

Usage usage_of(const rusage& counted) {
  return {.page_faults = counted.ru_minflt + counted.ru_majflt,
          .major_page_faults = counted.ru_majflt,
          .voluntary_context_switches = counted.ru_nvcsw,
          .involuntary_context_switches = counted.ru_nivcsw,
          .user_ms = ms_of(counted.ru_utime),
          .system_ms = ms_of(counted.ru_stime)};
}

Usage machine_usage(std::vector<int> cpus, const fs::path& root) {
  if (cpus.empty()) cpus = read_cpu_limits(root).allowed_cpus;
  return {.steal_ms = read_steal_ms(cpus, root), .throttled_ms = read_throttled_ms(root)};
}

}  // namespace userbench
