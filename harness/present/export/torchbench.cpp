#include <boost/algorithm/string/erase.hpp>

#include "base/json.hpp"
#include "base/text.hpp"
#include "present/export/formats.hpp"

namespace userbench {
namespace {

/// TorchBench takes what follows the last hyphen for the test, so other settings go before it.
std::string folder_of(const CaseResult& entry) {
  const bool trains =
      entry.settings.test.empty() ? entry.id.ends_with("-train") : entry.settings.test == "train";
  const std::string test = trains ? "-train" : "-eval";
  std::string name = boost::erase_last_copy(printable(entry.id), test);
  std::ranges::replace(name, '/', '_');
  return name + test;
}

}  // namespace

ExportedFiles to_torchbench(const Result& result) {
  const std::map<std::string, std::string> keys{{quantity::kLatency, "latency"},
                                                {quantity::kThroughput, "throughput"},
                                                {quantity::kPeakMemory, "cpu_peak_mem"}};
  ExportedFiles files;
  for (const CaseResult& entry : result.cases) {
    Json metrics;
    for (const Figure& figure : figures_of(entry)) {
      if (const auto key = keys.find(figure.info().quantity); key != keys.end())
        metrics[key->second] = figure.value;
    }
    if (entry.status != Status::kOk || metrics.empty()) continue;
    files[folder_of(entry) + "/metrics.json"] = dump_document(
        {{"name", result.name}, {"environ", result.environment_of(entry)}, {"metrics", metrics}});
  }
  return files;
}

}  // namespace userbench
