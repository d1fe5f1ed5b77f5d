#include "trace/events/attribution.hpp"

#include <set>

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "trace/events/kernels.hpp"
#include "trace/events/launches.hpp"
#include "trace/events/nesting.hpp"

namespace userbench {
namespace {

constexpr std::string_view kNodePrefix = "autograd::engine::evaluate_function: ";
constexpr std::int64_t kEndless = std::numeric_limits<std::int64_t>::max();
constexpr std::string_view kPythonModulePrefix = "nn.Module: ";

enum class Role : std::uint8_t { kNone, kNode, kPhaseLabel, kPythonModule, kCompiled };

/// Returns the phase that a label of ours or of PyTorch's opens.
Phase phase_labelled(std::string_view name) {
  if (name == "backward") return Phase::kBackward;
  if (name == kOwnStep) return Phase::kOther;
  // A user's own scope may well be called "decode", so these two have a prefix.
  if (name == "generate.prefill") return Phase::kPrefill;
  if (name == "generate.decode") return Phase::kDecode;
  if (name == "optimizer" || name == "zero_grad" || name.starts_with("Optimizer."))
    return Phase::kOptimizer;
  const bool loads = name == "data" || name.starts_with("enumerate(DataLoader)#");
  return loads ? Phase::kData : Phase::kForward;
}

Role role_of(std::string_view name) {
  if (name.starts_with(kNodePrefix)) return Role::kNode;
  if (name.starts_with(kPythonModulePrefix)) return Role::kPythonModule;
  if (name.starts_with(kCompiledRegion) || name.starts_with("TorchDynamo")) return Role::kCompiled;
  return phase_labelled(name) == Phase::kForward ? Role::kNone : Role::kPhaseLabel;
}

void inherit(Event& event, const Event* parent) {
  if (parent == nullptr) return;
  if (event.phase == Phase::kForward) event.phase = parent->phase;
  if (event.module == kNoId) event.module = parent->module;
  if (event.stack == kNoId) event.stack = parent->stack;
}

class Attribution {
 public:
  Attribution(Timeline& timeline, int python_depth)
      : timeline_(timeline), python_depth_(python_depth) {
    roles_.reserve(timeline.names.size());
    for (NameId id = 0; id < timeline.names.size(); ++id)
      roles_.push_back(role_of(timeline.names[id]));
  }

  void follow_nesting() {
    visit_nested(timeline_.events, [&](Event& event, Event* parent) {
      inherit(event, parent);
      if (roles_[event.name] != Role::kNone) play_role(event);
      if (event.phase == Phase::kOptimizer) event.module = kNoId;
      if (event.phase == Phase::kOther &&
          (event.module != kNoId || roles_[event.name] == Role::kCompiled)) {
        event.phase = Phase::kForward;
        has_seen_model_ = true;
      }
      if (event.category == Category::kPythonFrame && python_depth_ > 0) push_frame(event);
      // The autograd engine's event may lack the sequence number that the node inside it has.
      if (parent != nullptr && is_node(*parent) && parent->sequence < 0)
        parent->sequence = event.sequence;
    });
  }

  void follow_autograd() {
    timeline_.arrows.clear();
    if (!has_item(roles_, Role::kNode)) return;
    // Operators that make no node show the next node's number, so the last to show it made it.
    visit_nested(timeline_.events, [&](const Event& event, const Event* parent) {
      if (event.sequence < 0) return;
      // The phase is no guide here, because a checkpointed forward pass runs inside a node.
      const bool runs_node = is_node(event) || (parent != nullptr && is_node(*parent)) ||
                             timeline_.names[event.name].find("Backward") != std::string::npos;
      if (!runs_node) makers_[{event.sequence, event.thread}] = &event;
    });
    const Event* last_node = nullptr;
    visit_nested(timeline_.events, [&](Event& event, const Event* parent) {
      if (!is_node(event)) {
        if (event.phase == Phase::kBackward) inherit(event, parent);
        return;
      }
      const Event* origin = maker_of(event);
      if (origin != nullptr)
        timeline_.arrows.push_back(
            {origin->start_ns, event.start_ns, origin->thread, event.thread});
      // A gradient is accumulated by a node with no number, right after the one that computed it.
      if (event.sequence < 0 && last_node != nullptr && last_node->thread == event.thread)
        origin = last_node;
      inherit(event, origin);
      last_node = &event;
    });
  }

  /// An operator outside every module is still forward work if a gradient flows through it, as
  /// through a loss, or if the model is made of plain functions.
  void find_loose_forward_work() {
    if (!has_item(timeline_.events, Phase::kOther, &Event::phase)) return;
    std::set<std::pair<NameId, std::int64_t>> origins;
    for (const Arrow& arrow : timeline_.arrows) origins.emplace(arrow.from_thread, arrow.from_ns);
    const auto is_forward_work = [&](const Event& event) {
      const auto origin = origins.lower_bound({event.thread, event.start_ns});
      const bool makes_node =
          origin != origins.end() && *origin < std::pair(event.thread, event.end_ns);
      return event.category == Category::kOperator && (makes_node || !has_seen_model_);
    };
    const Event* call = nullptr;
    for (Event& event : timeline_.events) {
      if (event.phase != Phase::kOther) continue;
      if (call == nullptr || !contains(*call, event))
        call = is_forward_work(event) ? &event : nullptr;
      if (call != nullptr) event.phase = Phase::kForward;
    }
  }

 private:
  [[nodiscard]] bool is_node(const Event& event) const { return roles_[event.name] == Role::kNode; }

  void play_role(Event& event) {
    const Role role = roles_[event.name];
    if (role == Role::kNode) {
      event.phase = Phase::kBackward;
      event.module = event.stack = kNoId;
    } else if (role == Role::kPythonModule) {
      // An instance is named by its class and a count, as in "Linear_3".
      const std::string name = timeline_.names[event.name].substr(kPythonModulePrefix.size());
      event.module =
          timeline_.modules.add_child(event.module, name, name.substr(0, name.rfind('_')));
    } else if (role == Role::kPhaseLabel && event.category == Category::kAnnotation) {
      event.phase = phase_labelled(timeline_.names[event.name]);
    }
  }

  void push_frame(Event& event) {
    const auto [known, is_new] = python_stacks_.try_emplace({event.name, event.stack});
    if (is_new) {
      std::vector<std::string> frames;
      if (event.stack != kNoId) frames = split(timeline_.stacks[event.stack], '\n');
      frames.insert(frames.begin(), timeline_.names[event.name]);
      frames.resize(std::min(frames.size(), static_cast<std::size_t>(python_depth_)));
      known->second = timeline_.stacks.intern(join(frames, "\n"));
    }
    event.stack = known->second;
  }

  /// Each thread counts its own nodes, and a device's backward pass has a thread to itself.
  [[nodiscard]] const Event* maker_of(const Event& node) const {
    if (const auto own = makers_.find({node.sequence, node.thread}); own != makers_.end())
      return own->second;
    for (auto other = makers_.lower_bound({node.sequence, 0});
         other != makers_.end() && other->first.first == node.sequence; ++other) {
      if (timeline_.threads[other->second->thread].process ==
          timeline_.threads[node.thread].process)
        return other->second;
    }
    return nullptr;
  }

  Timeline& timeline_;
  int python_depth_;
  std::vector<Role> roles_;
  /// The user's own step has called a module or compiled code.
  bool has_seen_model_ = false;
  /// The operator that made each autograd node, by sequence number and thread.
  std::map<std::pair<std::int64_t, NameId>, const Event*> makers_;
  /// The stack of each Python frame, by the frame's name and its caller's stack.
  std::map<std::pair<NameId, NameId>, NameId> python_stacks_;
};

}  // namespace

void attribute(Timeline& timeline, int python_depth) {
  sort_by_nesting(timeline.events);
  resolve_kernel_marks(timeline);
  Attribution attribution(timeline, python_depth);
  attribution.follow_nesting();
  attribution.follow_autograd();
  attribution.find_loose_forward_work();
  std::erase_if(timeline.events,
                [](const Event& event) { return event.category == Category::kModule; });
  attribute_device_work(timeline);
}

std::vector<Event> with_module_spans(const Timeline& timeline) {
  /// An open event, and the positions of the spans that its latest child lies in.
  struct Level {
    const Event* event;
    std::vector<std::size_t> spans;
  };
  std::vector<Event> all;
  all.reserve(timeline.events.size());
  std::vector<Level> levels{{nullptr, {}}};
  visit_nested(timeline.events, [&](const Event& event, const Event* parent) {
    while (levels.back().event != parent) levels.pop_back();
    std::vector<NameId> owners =
        timeline.modules.lineage(event.category == Category::kDeviceWork ? kNoId : event.module);
    std::erase_if(owners, [&](NameId owner) {
      return parent != nullptr && timeline.modules.is_within(parent->module, owner);
    });
    std::vector<std::size_t>& spans = levels.back().spans;
    const auto continues = [&](std::size_t span, NameId owner) {
      return all[span].module == owner && all[span].thread == event.thread &&
             all[span].phase == event.phase;
    };
    spans.erase(std::ranges::mismatch(spans, owners, continues).in1, spans.end());
    while (spans.size() < owners.size()) {
      all.push_back({.start_ns = event.start_ns,
                     .thread = event.thread,
                     .module = owners[spans.size()],
                     .category = Category::kModule,
                     .phase = event.phase});
      spans.push_back(all.size() - 1);
    }
    // A span ends 1 ns after its contents, or a viewer that adds floats may see an overlap.
    for (std::int64_t margin_ns = std::ssize(spans); const std::size_t span : spans)
      all[span].end_ns =
          std::min(event.end_ns + margin_ns--, parent == nullptr ? kEndless : parent->end_ns);
    all.push_back(event);
    levels.push_back({&event, {}});
  });
  return all;
}

}  // namespace userbench
