#include "studies/experiment/live_starter.hpp"

#include <numeric>
#include <random>

#include "base/sequences.hpp"
#include "run/commands/relay.hpp"
#include "studies/experiment/lone_starter.hpp"
#include "studies/experiment/luck.hpp"

namespace userbench {
namespace {

bool can_be_forked(const CaseSpec& spec) { return spec.runner().runs_in_python(); }

}  // namespace

/// Variants that were forked from different processes would each keep their parent's luck, so this
/// returns null unless one will do for all.
RemoteWorker* LiveStarter::parent_for(const Positions& positions) {
  std::vector<Launch> launches;
  for (const std::size_t variant : positions)
    if (can_be_forked(variants_[variant].spec))
      launches.push_back(variants_[variant].spec.launch());
  if (!forking_.is_allowed || launches.empty()) return nullptr;
  const auto refuse = [&](std::string_view reason) {
    method_ =
        fmt::format("Forking is off, so each Python process did its own imports: {}.", reason);
    return nullptr;
  };
  if (launches.size() < positions.size() && !forking_.mixes_runtimes)
    return refuse("a side runs in another engine");
  if (!launches.front().instances.empty()) return refuse("the processes are pinned to cores");
  for (const Launch& launch : launches) {
    if (!ForkServer::can_share(launch, launches.front()))
      return refuse("the sides differ in their interpreter, variables, allocator or cores");
  }
  std::shared_ptr<ForkServer>& server = forking_.server;
  if (!server || !ForkServer::can_share(server->launch(), launches.front()))
    server = std::make_shared<ForkServer>(launches.front());
  RemoteWorker* parent = server->parent();
  if (parent == nullptr) return refuse(server->obstacle());
  method_ = "Python processes were forked after their imports; --no-fork starts each anew.";
  return parent;
}

bool LiveStarter::has_compilers_parent(std::size_t variant) const {
  return is_forked_ && forking_.mixes_runtimes && variant > 0 &&
         can_be_forked(variants_[variant].spec) &&
         variants_[variant].spec.settings.backend == kCompileBackend;
}

RemoteWorker* LiveStarter::compilers_parent() {
  const auto compiles = [&](std::size_t variant) { return has_compilers_parent(variant); };
  return compilers_ && std::ranges::any_of(positions_, compiles) ? compilers_->parent() : nullptr;
}

bool LiveStarter::may_be_script(std::size_t variant) const {
  const CaseSpec& spec = variants_[variant].spec;
  return spec.is_command() && (scripts_.contains(variant) || starts_python(spec.subject.command)) &&
         field<std::string>(spec.settings.others, kStepSetting) != kProcessStep;
}

/// A command that has taken no steps need not be searched for them again.
void LiveStarter::note_kind_of_step(std::size_t variant, const ProcessFacts& facts) {
  CaseSpec& spec = variants_[variant].spec;
  if (!spec.is_command()) return;
  if (facts.environment.contains("pytorch_version")) {
    scripts_.insert(variant);
  } else if (!scripts_.contains(variant)) {
    spec.settings.others[kStepSetting] = kProcessStep;
  }
}

std::unique_ptr<Starter> LiveStarter::one_at_a_time(std::string_view error) const {
  const auto is_script = [&](std::size_t variant) { return may_be_script(variant); };
  const auto says = [&](const char* words) { return error.find(words) != std::string_view::npos; };
  const bool may_have_clashed = std::ranges::any_of(positions_, is_script) ||
                                says("GPU is out of memory") || says("busy or unavailable");
  if (positions_.size() < 2 || !may_have_clashed) return nullptr;
  return std::make_unique<LoneStarter>(variants_, *driver_);
}

Lineup LiveStarter::start(const StartRequest& request) {
  watch_ = {};
  unrepeated_s_ = 0;
  positions_ = request.positions;
  std::vector<Variant> chosen =
      mapped(positions_, [&](std::size_t variant) { return variants_.at(variant); });
  if (request.heap == Heap::kSteady) steady_the_heaps(chosen);
  for (std::size_t place = 0; place < chosen.size(); ++place) {
    CaseSpec& spec = chosen[place].spec;
    spec.instrumented = request.is_only_profiled && spec.needs_instrumented_copy();
    live_.emplace_back(chosen[place], *driver_)
        .prepare(request.log_of(positions_[place]), request.deadline());
  }
  watch_ = {};
  RemoteWorker* parent = parent_for(positions_);
  is_forked_ = parent != nullptr;
  RemoteWorker* compilers = compilers_parent();
  unrepeated_s_ = watch_.seconds();

  std::vector<std::size_t> order(live_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::random_device{});
  for (const std::size_t place : order) {
    RemoteWorker* own = can_be_forked(chosen[place].spec) ? parent : nullptr;
    if (compilers != nullptr && has_compilers_parent(positions_[place])) own = compilers;
    live_[place].start(request.log_of(positions_[place]), request.deadline(), own);
  }
  // Scripts will be alive together anyway, but another command may not bear a second copy.
  for (const std::size_t place : order)
    if (may_be_script(positions_[place])) live_[place].start_command();
  for (const std::size_t place : order) {
    live_[place].start_loading();
    note_kind_of_step(positions_[place], live_[place].facts());
  }
  // The baseline comes first, so that a case which no variant supports is blamed on it.
  for (LiveVariant& variant : live_) variant.finish_loading();
  return mapped(live_, [](LiveVariant& variant) -> Contender* { return &variant; });
}

/// A module that only one variant imports may change how it runs, so that one is not shared.
void LiveStarter::note_warm() {
  for (std::size_t place = 0; place < live_.size() && !compilers_; ++place) {
    if (has_compilers_parent(positions_[place]))
      compilers_.emplace(forking_.server->launch()).add_imports(live_[place].imports());
  }
  if (!is_forked_ || forking_.server->knows_imports()) return;
  std::optional<std::vector<std::string>> shared;
  for (std::size_t place = 0; place < live_.size(); ++place) {
    if (!can_be_forked(variants_[positions_[place]].spec)) continue;
    const std::vector<std::string> modules = live_[place].imports();
    if (!shared) shared = modules;
    const std::set<std::string> own(modules.begin(), modules.end());
    std::erase_if(*shared, [&](const std::string& module) { return !own.contains(module); });
  }
  forking_.server->add_imports(shared.value_or(std::vector<std::string>{}));
  // This lineup's start says nothing of later ones, which import nothing.
  unrepeated_s_ = watch_.seconds();
}

std::optional<std::size_t> LiveStarter::end() {
  const auto failed = std::ranges::find_if(live_, &LiveVariant::has_failed);
  const std::optional<std::size_t> variant =
      failed == live_.end()
          ? std::nullopt
          : std::optional(positions_[static_cast<std::size_t>(failed - live_.begin())]);
  live_.clear();
  return variant;
}

}  // namespace userbench
