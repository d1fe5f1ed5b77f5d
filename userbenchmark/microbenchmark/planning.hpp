#pragma once

#include <functional>
#include <string>
#include <vector>

#include "userbenchmark/microbenchmark/options.hpp"
#include "userbenchmark/suite.hpp"

namespace userbench {

/// All that sets one suite of microbenchmarks apart from another.
struct MicrobenchmarkSuite {
  std::string name;
  std::string description;
  /// The suite's options, apart from those of its method.
  OptionSpecs options;
  /// The method before any option changes it.
  Method method;
  /// Throws an InputError for bad options.
  std::function<std::vector<Microbenchmark>(const Options&)> cases;
};

Suite as_suite(const MicrobenchmarkSuite& suite);

OptionSpec plugin_option();

/// Asks the worker which cases the libraries of --plugin register for the suite.
std::vector<Microbenchmark> plugin_cases(const std::string& suite, const Options& options);

/// Returns a suite that only plugins have cases for.
Suite plugin_suite(const std::string& name);

}  // namespace userbench
