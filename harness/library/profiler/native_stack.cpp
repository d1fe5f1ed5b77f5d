#include "library/profiler/native_stack.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cpptrace/basic.hpp>
#include <cpptrace/utils.hpp>
#include <filesystem>
#include <map>
#include <mutex>

#include "base/text.hpp"
#include "os/process/symbols.hpp"
#include "protocol/worker.hpp"

namespace userbench {
namespace {

/// Returns "ns::Net::forward" for "at::Tensor ns::Net<int>::forward(at::Tensor) const".
std::string qualified_name(std::string_view symbol) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  std::string name;
  for (int depth = 0; !symbol.empty(); symbol.remove_prefix(1)) {
    if (symbol.starts_with(kAnonymous)) symbol.remove_prefix(kAnonymous.size());
    const char c = symbol.front();
    if (c == '(' && depth == 0) break;
    if (c == '<') ++depth;
    if (depth == 0) name += c;
    if (depth == 0 && c == ' ') name.clear();
    if (c == '>' && depth > 0) --depth;
  }
  return name;
}

bool is_models_own(const std::string& name, const std::filesystem::path& file) {
  constexpr std::array kMachinery{
      "at::", "c10::", "torch::", "std::", "cpptrace::", "_", "operator", "start_thread", "clone"};
  constexpr std::array kHeaderFolders{"/include/ATen/", "/include/c10/", "/include/torch/",
                                      "/include/c++/", "/include/userbench/"};
  if (name.starts_with("torch::nn::")) return name.ends_with("Impl::forward");
  if (name.empty() ||
      std::ranges::any_of(kMachinery, [&](const char* start) { return name.starts_with(start); }))
    return false;
  if (name.starts_with("userbench::")) return file.parent_path().filename() == "models";
  return std::ranges::none_of(kHeaderFolders, [&](const char* part) {
    return file.string().find(part) != std::string::npos;
  });
}

/// Debug information has only the last part of a name in an anonymous namespace.
std::string function_of(const cpptrace::stacktrace_frame& frame) {
  static std::map<std::string, FunctionSymbols> files;
  if (frame.is_inline || !frame.line.has_value() || frame.symbol.find("::") != std::string::npos)
    return qualified_name(frame.symbol);
  const cpptrace::object_frame object = frame.get_object_info();
  const std::string mangled = files.try_emplace(object.object_path, object.object_path)
                                  .first->second.name_at(object.object_address);
  return qualified_name(mangled.empty() ? frame.symbol : cpptrace::demangle(mangled));
}

/// An address has several frames where functions were inlined.
std::vector<std::string> frames_at(cpptrace::frame_ptr address) {
  std::vector<std::string> lines;
  for (const cpptrace::stacktrace_frame& frame : cpptrace::raw_trace{{address}}.resolve()) {
    const std::string name = function_of(frame);
    const std::filesystem::path file = frame.filename;
    const bool is_harness_main = name == "main" && file.filename() == kWorkerName;
    if (!is_models_own(name, file) || is_harness_main) continue;
    const std::size_t colons = name.rfind("::");
    const bool is_member = colons != std::string::npos;
    const std::string type = is_member ? short_class_name(name.substr(0, colons)) : "";
    lines.push_back(
        frame_line(file.filename().string() +
                       (frame.line.has_value() ? fmt::format("({})", frame.line.value()) : ""),
                   is_member ? name.substr(colons + 2) : name, type == "userbench" ? "" : type));
  }
  return lines;
}

}  // namespace

std::string capture_native_stack() {
  const cpptrace::raw_trace trace = cpptrace::generate_raw_trace();
  return {reinterpret_cast<const char*>(trace.frames.data()),
          trace.frames.size() * sizeof(cpptrace::frame_ptr)};
}

std::string resolve_native_stack(std::string_view captured, int depth) {
  static std::mutex mutex;
  static std::map<cpptrace::frame_ptr, std::vector<std::string>> known;
  const std::scoped_lock lock(mutex);
  std::vector<cpptrace::frame_ptr> addresses(captured.size() / sizeof(cpptrace::frame_ptr));
  captured.copy(reinterpret_cast<char*>(addresses.data()), captured.size());
  std::vector<std::string> lines;
  for (const cpptrace::frame_ptr address : addresses) {
    if (!known.contains(address)) known[address] = frames_at(address);
    lines.insert(lines.end(), known[address].begin(), known[address].end());
  }
  lines.resize(std::min(lines.size(), static_cast<std::size_t>(depth)));
  return join(lines, "\n");
}

std::string frame_line(std::string_view location, std::string_view function,
                       std::string_view type) {
  return fmt::format("{}{}{}{}", location, location.empty() ? "" : ": ", function,
                     type.empty() ? "" : fmt::format(" ({})", type));
}

std::string short_class_name(std::string_view qualified) {
  std::string name = qualified_name(qualified);
  if (const std::size_t colons = name.rfind("::"); colons != std::string::npos)
    name.erase(0, colons + 2);
  if (name.size() > 4 && name.ends_with("Impl")) name.resize(name.size() - 4);
  return name;
}

}  // namespace userbench
