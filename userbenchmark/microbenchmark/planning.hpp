#pragma once

#include <functional>
#include <string>
#include <vector>

#include "userbenchmark/microbenchmark/options.hpp"
#include "userbenchmark/suite.hpp"

namespace userbench {

/// The planning half of a suite of microbenchmarks. A folder's plan.cpp returns one from suite().
struct MicrobenchmarkSuite {
  std::string name;
  std::string description;
  /// Beside those of its method.
  OptionSpecs options;
  /// What the options start from.
  Method method;
  /// Throws an InputError for bad options. A case whose `load` names no suite is this one's.
  std::function<std::vector<Microbenchmark>(const Options&)> cases;
};

Suite as_suite(const MicrobenchmarkSuite& suite);

OptionSpec plugin_option();

/// Those that the libraries of --plugin register for the suite; the worker is asked.
std::vector<Microbenchmark> plugin_cases(const std::string& suite, const Options& options);

/// One that only plugins have cases for.
Suite plugin_suite(const std::string& name);

}  // namespace userbench
