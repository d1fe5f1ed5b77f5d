#include "trace/chrome/writer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.hpp"
#include "trace/chrome/events.hpp"
#include "trace/chrome/trace_file.hpp"
#include "trace/events/attribution.hpp"
#include "trace/events/launches.hpp"

namespace userbench {
namespace {

template <class Table, class Render>
std::vector<std::string> render_each(const Table& table, const Render& render) {
  std::vector<std::string> texts;
  texts.reserve(table.size());
  for (NameId id = 0; id < table.size(); ++id) texts.push_back(render(table[id]));
  return texts;
}

std::string input_members(const Inputs& inputs) {
  Json types = Json::array();
  Json values = Json::array();
  for (const Argument& argument : inputs) {
    types.push_back(argument.type);
    values.push_back(argument.value);
  }
  std::string text =
      fmt::format(R"("Input Dims":{},"Input type":{})", shapes_of(inputs), dump_line(types));
  if (std::ranges::any_of(inputs, [](const Argument& argument) { return !argument.value.empty(); }))
    text += R"(,"Concrete Inputs":)" + dump_line(values);
  return text;
}

std::string stack_member(std::string frames) {
  std::ranges::replace(frames, '\n', ';');
  return R"("Call stack":)" + chrome::quoted(frames);
}

std::string module_members(const ModuleInfo& module) {
  return fmt::format(R"("path":{},"class":{})", chrome::quoted(module.path),
                     chrome::quoted(module.type));
}

std::string_view category_of(const Event& event, std::string_view name) {
  if (event.category == Category::kOperator) return "cpu_op";
  if (event.category == Category::kDeviceCall) return "cuda_runtime";
  if (event.category != Category::kDeviceWork) return "user_annotation";
  if (name.starts_with("Memcpy")) return "gpu_memcpy";
  return name.starts_with("Memset") ? "gpu_memset" : "kernel";
}

void write_launches(const Timeline& timeline, const std::vector<std::string>& places,
                    TraceFile& file) {
  const Launches launches(timeline);
  for (std::size_t id = timeline.arrows.size() + 1; const Event& work : timeline.events) {
    const DeviceLaunch* launch = launches.of(work);
    if (launch == nullptr) continue;
    chrome::append_arrow(
        file.text(), {R"("ac2g")", "ac2g", places[launch->call->thread], launch->call->start_ns},
        {R"("ac2g")", "ac2g", places[work.thread], work.start_ns}, id++);
    file.spill();
  }
}

void write_spans(const Timeline& timeline, const std::vector<std::string>& places,
                 TraceFile& file) {
  const auto names = render_each(timeline.names, chrome::quoted);
  const auto inputs = render_each(timeline.inputs, input_members);
  const auto stacks = render_each(timeline.stacks, stack_member);
  const auto modules = render_each(timeline.modules, module_members);
  const auto labels = render_each(
      timeline.modules, [](const ModuleInfo& module) { return chrome::quoted(module.label()); });
  std::string arguments;
  const auto add = [&](std::string_view members) {
    arguments.append(arguments.empty() ? "" : ",").append(members);
  };
  for (const Event& event : with_module_spans(timeline)) {
    chrome::Common common{"", "module", places[event.thread], event.start_ns};
    arguments.clear();
    if (event.category == Category::kModule) {
      common.name = labels[event.module];
      add(modules[event.module]);
    } else {
      common.name = names[event.name];
      common.category = category_of(event, timeline.names[event.name]);
      if (event.correlation != 0) add(fmt::format(R"("correlation":{})", event.correlation));
      if (event.sequence >= 0) add(fmt::format(R"("Sequence number":{})", event.sequence));
      if (event.inputs != kNoId) add(inputs[event.inputs]);
      if (event.stack != kNoId) add(stacks[event.stack]);
    }
    common.arguments = arguments;
    chrome::append_span(file.text(), common, event.end_ns);
    file.spill();
  }
}

void write_memory(const Timeline& timeline, const std::vector<std::string>& places,
                  TraceFile& file) {
  for (const auto& [time_ns, bytes, live_bytes, thread] : timeline.allocations) {
    chrome::append_instant(
        file.text(),
        {R"("[memory]")", "cpu_instant_event", places[thread], time_ns,
         fmt::format(R"("Bytes":{},"Total Allocated":{},"Device Type":0)", bytes, live_bytes)});
    chrome::append_counter(file.text(), {R"("Live tensors")", "memory", places.front(), time_ns,
                                         fmt::format(R"("bytes":{})", live_bytes)});
    file.spill();
  }
}

}  // namespace

void write_chrome_trace(const Timeline& timeline, const fs::path& path) {
  TraceFile file(path);
  file.text() = chrome::opening();
  std::vector<std::string> places;
  for (const Thread& thread : timeline.threads) {
    chrome::append_thread_name(
        file.text(), places.emplace_back(chrome::place(thread.process, thread.id)), thread.name);
  }
  write_spans(timeline, places, file);
  for (std::size_t id = 1; const Arrow& arrow : timeline.arrows) {
    chrome::append_arrow(file.text(),
                         {R"("fwdbwd")", "fwdbwd", places[arrow.from_thread], arrow.from_ns},
                         {R"("fwdbwd")", "fwdbwd", places[arrow.to_thread], arrow.to_ns}, id++);
    file.spill();
  }
  write_launches(timeline, places, file);
  write_memory(timeline, places, file);
  file.text() += chrome::closing(timeline.dropped_events);
  file.commit();
}

}  // namespace userbench
