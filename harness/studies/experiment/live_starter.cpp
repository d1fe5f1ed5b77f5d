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

/// Returns the installed modules at the top of the case's file.
std::vector<std::string> first_imports(const CaseSpec& spec, const ForkParent& parent) {
  std::vector<std::string> modules;
  // Whatever fails here fails again as the case loads, and is reported then.
  if (parent.worker && spec.subject.model) {
    outcome_of([&] {
      modules = RemoteWorker(spec.launch(), "/dev/null", CaseDeadline(spec.timeout_s),
                             parent.worker.get())
                    .first_imports(spec.load_request());
    });
  }
  return modules;
}

/// A module that only one variant imports may change how it runs, so that one is not shared.
std::vector<std::string> shared_modules(const std::vector<std::vector<std::string>>& lists) {
  std::vector<std::string> shared = lists.front();
  for (const std::vector<std::string>& list : lists) {
    const std::set<std::string> own(list.begin(), list.end());
    std::erase_if(shared, [&](const std::string& module) { return !own.contains(module); });
  }
  return shared;
}

std::string forking_is_off(std::string_view reason) {
  return fmt::format("Forking is off, so each Python process did its own imports: {}.", reason);
}

}  // namespace

void guess_imports(ForkPool& pool, const Launch& launch, const std::vector<CaseSpec>& cases) {
  if (pool.knows_imports()) return;
  std::vector<std::vector<std::string>> lists;
  for (const CaseSpec& spec : cases)
    if (can_be_forked(spec)) lists.push_back(first_imports(spec, pool.parent(launch)));
  pool.expect_imports(shared_modules(lists));
}

/// Variants that were forked from different processes would each keep their parent's luck, so this
/// returns nothing unless one will do for all.
std::optional<Launch> LiveStarter::shared_launch() {
  std::vector<Launch> launches;
  for (const std::size_t variant : positions_)
    if (can_be_forked(variants_[variant].spec))
      launches.push_back(variants_[variant].spec.launch());
  if (!forking_.is_allowed || launches.empty()) return std::nullopt;
  const auto refuse = [&](std::string_view reason) {
    method_ = forking_is_off(reason);
    return std::nullopt;
  };
  if (launches.size() < positions_.size() && !forking_.mixes_runtimes)
    return refuse("a side runs in another engine");
  if (!launches.front().instances.empty()) return refuse("the processes are pinned to cores");
  for (const Launch& launch : launches) {
    if (!ForkPool::can_share(launch, launches.front()))
      return refuse("the sides differ in their interpreter, variables, allocator or cores");
  }
  return launches.front();
}

std::vector<ForkParent> LiveStarter::choose_parents() {
  std::vector<ForkParent> parents(positions_.size());
  const std::optional<Launch> launch = shared_launch();
  is_forked_ = false;
  if (!launch) return parents;
  ForkPool& pool = *forking_.pool;
  if (!forking_.mixes_runtimes) pool.renew_where_cheap();
  guess_imports(pool, *launch,
                mapped(positions_, [&](std::size_t own) { return variants_[own].spec; }));
  const ForkParent plain = pool.parent(*launch);
  is_forked_ = plain.worker != nullptr;
  method_ = is_forked_
                ? "Python processes were forked after their imports; --no-fork starts each anew."
                : forking_is_off(plain.obstacle);
  for (std::size_t place = 0; place < parents.size() && is_forked_; ++place) {
    const CaseSpec& spec = variants_[positions_[place]].spec;
    const bool compiles = forking_.mixes_runtimes && spec.settings.backend == kCompileBackend;
    if (can_be_forked(spec))
      parents[place] = compiles ? pool.parent(*launch, ForkPool::Role::kCompiler) : plain;
  }
  return parents;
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
  const std::vector<ForkParent> parents = choose_parents();
  unrepeated_s_ = watch_.seconds();

  std::vector<std::size_t> order(live_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::random_device{});
  for (const std::size_t place : order)
    live_[place].start(request.log_of(positions_[place]), request.deadline(), parents[place]);
  // Scripts will be alive together anyway, but another command may not bear a second copy.
  for (const std::size_t place : order)
    if (!chosen[place].spec.is_command() || may_be_script(positions_[place]))
      live_[place].start_describing();
  for (const std::size_t place : order) {
    live_[place].start_loading();
    note_kind_of_step(positions_[place], live_[place].facts());
  }
  // The baseline comes first, so that a case which no variant supports is blamed on it.
  for (LiveVariant& variant : live_) variant.finish_loading();
  return mapped(live_, [](LiveVariant& variant) -> Contender* { return &variant; });
}

void LiveStarter::note_warm() {
  if (!is_forked_ || forking_.pool->knows_imports()) return;
  std::vector<std::vector<std::string>> lists;
  for (std::size_t place = 0; place < live_.size(); ++place)
    if (can_be_forked(variants_[positions_[place]].spec)) lists.push_back(live_[place].imports());
  forking_.pool->learn_imports(shared_modules(lists));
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
