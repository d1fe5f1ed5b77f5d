#include "os/machine/saved_peaks.hpp"

#include <fmt/format.h>

#include "base/json.hpp"
#include "os/console.hpp"
#include "os/files/folders.hpp"
#include "os/machine/cpu_limits.hpp"
#include "os/machine/machine.hpp"

namespace userbench {
namespace {

fs::path peaks_file() {
  return cache_folder() / fmt::format("peaks-{}.json", to_text(describe_machine().at("machine")));
}

bool is_positive(const Limits& limits) { return limits.gigaflops > 0 && limits.gigabytes > 0; }

}  // namespace

fs::path save_peaks(const MachinePeaks& peaks) {
  const fs::path file = peaks_file();
  Json json{{"schema_version", 1}};
  json.update(peaks);
  create_folders(file.parent_path());
  write_file(file, dump_document(json));
  return file;
}

std::optional<MachinePeaks> load_peaks() {
  try {
    const MachinePeaks peaks = parse_json(read_file(peaks_file()), "the saved peaks");
    if (is_positive(peaks.one_thread) && is_positive(peaks.all_threads) && peaks.threads > 0)
      return peaks;
    return std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

const MachinePeaks& known_peaks() {
  static const MachinePeaks peaks = [] {
    if (const std::optional<MachinePeaks> saved = load_peaks()) return *saved;
    print_note("Measuring this machine's limits; 'userbench doctor' would save them.");
    return measure_peaks(read_cpu_limits().usable_threads());
  }();
  return peaks;
}

}  // namespace userbench
