#include "trace/profile/flame.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/escaping.hpp"
#include "base/saturating.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "trace/events/attribution.hpp"
#include "trace/events/launches.hpp"
#include "trace/events/nesting.hpp"
#include "trace/profile/figures.hpp"

namespace userbench {
namespace {

/// Deeper frames count as their ancestors' own time. Browsers stop nesting elements at 512.
constexpr std::size_t kDeepest = 200;
constexpr double kNarrowestShare = 1e-4;

/// A click makes a frame the page's target, and the rules below widen it and its ancestors.
constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; font: 13px system-ui, sans-serif }
body { margin: 1rem }
h1 { font-size: 1.2rem; margin: 0; overflow-wrap: anywhere }
.row { display: flex }
.row > div { flex: none; min-width: 0; scroll-margin-top: 100vh }
a { display: block; line-height: 20px; text-indent: 4px; overflow: hidden; white-space: nowrap;
    text-overflow: ellipsis; text-decoration: none; color: #111; box-shadow: inset -1px -1px Canvas }
a:hover, a:focus-visible { filter: brightness(1.15) }
span { padding: 2px 6px; color: #111 }
.operator { background: #f4b268 } .label { background: #c3cbd6 }
.python { background: #a5d6a0 } .module { background: #92c2f2 } .kernel { background: #d9b3ee }
.row > div:target, .row > div:has(:target) { width: 100% !important }
.row:has(:target) > div:not(:target, :has(:target)) { display: none }
)";

std::string_view class_of(Category category) {
  if (category == Category::kOperator) return "operator";
  if (category == Category::kModule) return "module";
  if (category == Category::kDeviceWork) return "kernel";
  return category == Category::kPythonFrame ? "python" : "label";
}

std::string frame_name(const Timeline& timeline, const Event& event) {
  if (event.category == Category::kModule) return timeline.modules[event.module].label();
  const std::string& name = timeline.names[event.name];
  return step_named(name) ? kAnyStep : name;
}

/// Ends each event where another cuts into it, since frames can only nest.
void cut_overlaps(std::vector<Event>& events) {
  std::vector<Event*> open;
  for (Event& event : events) {
    for (; !open.empty() && !contains(*open.back(), event); open.pop_back())
      if (cuts_into(*open.back(), event)) open.back()->end_ns = event.start_ns;
    open.push_back(&event);
  }
}

/// flamegraph.pl splits at semicolons, and takes a number after a space for a second count.
std::string folded_name(const std::string& name) {
  std::string word = printable(name);
  std::ranges::replace(word, ';', '_');
  const std::size_t before_number = word.find_last_not_of("0123456789.");
  if (before_number != std::string::npos && word[before_number] == ' ') word[before_number] = '_';
  return word;
}

void fold(const FlameFrame& frame, const std::string& path, std::string& text) {
  std::int64_t self_ns = frame.total_ns;
  for (const auto& [name, child] : frame.children) add_to(self_ns, -child.total_ns);
  if (const std::int64_t us = saturating_sum(self_ns, 500) / 1000; us > 0)
    text += fmt::format("{} {}\n", path, us);
  for (const auto& [name, child] : frame.children) {
    const std::string word = folded_name(name);
    fold(child, path.empty() ? word : fmt::format("{};{}", path, word), text);
  }
}

void add_device_work(const Timeline& timeline, FlameFrame& root) {
  const Launches launches(timeline);
  for (const Event& work : timeline.events) {
    if (work.category != Category::kDeviceWork) continue;
    FlameFrame* frame = &root;
    const auto enter = [&](const std::string& name, Category category) {
      frame = &frame->children[name];
      frame->category = category;
      add_to(frame->total_ns, saturating_difference(work.end_ns, work.start_ns));
    };
    enter("GPU", Category::kAnnotation);
    if (const DeviceLaunch* launch = launches.of(work)) {
      enter(std::string(to_string(work.phase)), Category::kAnnotation);
      for (const NameId id : timeline.modules.lineage(work.module) | std::views::take(kDeepest))
        enter(timeline.modules[id].label(), Category::kModule);
      if (launch->launcher != nullptr)
        enter(timeline.names[launch->launcher->name], Category::kOperator);
    }
    enter(timeline.names[work.name], Category::kDeviceWork);
  }
}

struct Page {
  double all_ns;
  std::string html;
  int frames = 0;

  void draw(const std::string& name, const FlameFrame& frame, std::int64_t parent_ns) {
    const auto ns = static_cast<double>(frame.total_ns);
    if (ns <= kNarrowestShare * all_ns) return;
    html += fmt::format(
        R"html(<div id="f{0}" style="width:{1:.3f}%"><a href="#f{0}" class="{2}" title="{3}: {4} ({5})">{3}</a><div class="row">)html",
        frames++, 100 * ns / static_cast<double>(parent_ns), class_of(frame.category),
        html_text(printable(name)), format_time(ns / 1e3), format_share(ns, all_ns));
    for (const auto& [child_name, child] : frame.children) draw(child_name, child, frame.total_ns);
    html += "</div></div>\n";
  }
};

}  // namespace

FlameFrame flame_graph(const Timeline& timeline) {
  const bool has_python = has_item(timeline.events, Category::kPythonFrame, &Event::category);
  std::vector<Event> events = with_module_spans(timeline);
  std::erase_if(events, [&](const Event& event) {
    // Python's own frames already show the modules of the forward pass.
    const bool is_repeat =
        has_python && event.category == Category::kModule && event.phase == Phase::kForward;
    return is_repeat || timeline.threads[event.thread].is_device;
  });
  cut_overlaps(events);
  FlameFrame root;
  std::vector<std::pair<const Event*, FlameFrame*>> open{{nullptr, &root}};
  visit_nested(events, [&](const Event& event, const Event* parent) {
    while (open.back().first != parent) open.pop_back();
    FlameFrame* frame = open.size() > kDeepest
                            ? nullptr
                            : &open.back().second->children[frame_name(timeline, event)];
    open.emplace_back(&event, frame);
    if (frame == nullptr) return;
    frame->category = event.category;
    add_to(frame->total_ns, saturating_difference(event.end_ns, event.start_ns));
  });
  add_device_work(timeline, root);
  for (const auto& [name, frame] : root.children) add_to(root.total_ns, frame.total_ns);
  return root;
}

std::string folded_stacks(const FlameFrame& root) {
  std::string text;
  fold(root, "", text);
  return text;
}

std::string flame_page(const FlameFrame& root, const std::string& title) {
  Page page{.all_ns = static_cast<double>(root.total_ns)};
  page.draw("all threads", root, root.total_ns);
  return fmt::format(R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<link rel="icon" href="data:,"><title>{0}</title><style>{1}</style>
<h1>{0}</h1>
<p>Width is wall time, {2} in all. Click a frame to zoom in, and the top one to zoom out.
<p><span class="label">label</span> <span class="module">module</span>
<span class="operator">operator</span> <span class="python">Python</span>
<span class="kernel">work on a GPU</span>
<div class="row">{3}</div></html>
)",
                     html_text(printable(title)), kStyle, format_time(page.all_ns / 1e3),
                     page.html);
}

}  // namespace userbench
