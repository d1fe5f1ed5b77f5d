#include "studies/bisect/bisect.hpp"

#include <cmath>
#include <deque>

#include "analysis/compare/judge.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "os/console.hpp"
#include "os/files/locks.hpp"
#include "os/machine/machine.hpp"
#include "os/process/presence.hpp"
#include "results/documents.hpp"
#include "results/new_run.hpp"
#include "results/tree/result_file.hpp"
#include "studies/ab/planning.hpp"
#include "studies/bisect/search.hpp"

namespace userbench {
namespace {

const RunStore::Naming& naming() {
  static const RunStore::Naming kNaming{.suite = "bisect", .prefix = "bisection"};
  return kNaming;
}

std::string hash_of_shared_files(const Bisection& state) {
  return state.shared_files.empty()
             ? ""
             : stable_hash(join(mapped(state.shared_files, content_hash), " "));
}

/// Returns the file of a bisection of the same question that was cut short, and fills in `state`.
std::optional<fs::path> find_unfinished(const Destination& destination, Bisection& state) {
  const fs::path folder =
      destination.run_folder.empty()
          ? destination.root / naming().suite
          : fs::absolute(destination.run_folder / "").parent_path().parent_path();
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    const fs::path& file = entry.path();
    if (!file.filename().string().starts_with(naming().prefix) || file.extension() != ".json")
      continue;
    Bisection saved;
    outcome_of([&] { saved = parse_versioned<Bisection>(read_document(file), file, "bisection"); });
    if (saved.finished || saved.question != state.question || is_claimed(folder / saved.folder))
      continue;
    if (saved.shared_hash != hash_of_shared_files(saved)) {
      print_note("Not going on with {}, as {} changed since.", file.string(),
                 list_briefly(saved.shared_files));
      continue;
    }
    state = std::move(saved);
    return file;
  }
  return std::nullopt;
}

RunStore open_store(const Destination& destination, Bisection& state) {
  if (const std::optional<fs::path> file = find_unfinished(destination, state)) {
    print_note("Going on with {}, which has {}; delete it to start again.", file->string(),
               format_count(state.probes.size() + (state.overall ? 1 : 0), "comparison"));
    return {destination, *file, file->parent_path() / state.folder};
  }
  return {destination, naming(), [&](const std::string& folder) {
            state.folder = folder;
            return versioned_document(state);
          }};
}

/// A latency is the steadier figure, so it is followed unless the sustained time is much worse.
void drop_restated_sustained(std::vector<ComparisonRow>& rows) {
  constexpr double kMuchWorse = 1.5;
  for (std::size_t index = rows.size(); index-- > 1;) {
    const ComparisonRow& latency = rows[index - 1];
    const ComparisonRow& own = rows[index];
    const bool says_more =
        own.verdict > latency.verdict ||
        (own.verdict == Verdict::kRegressed && worsening(own) > kMuchWorse * worsening(latency));
    if (own.info.quantity == quantity::kSustained && !says_more)
      rows.erase(rows.begin() + static_cast<std::ptrdiff_t>(index));
  }
}

/// Measures commits live. Every answer is saved, and is never measured again.
class LiveProber : public CommitProber {
 public:
  LiveProber(const Suite& suite, const Options& options, const Repository& repository,
             Bisection& state, RunStore& store)
      : suite_(suite), options_(options), repository_(repository), state_(state), store_(store) {}

  /// Compares the two ends in every case, and keeps the series that regressed most.
  void size_regression() {
    if (state_.overall) return;
    AbPlan plan = plan_ab(suite_, options_, {workspace(state_.good), workspace(state_.bad)});
    plan.on_shared_file = [&](const std::string& file) {
      const std::string name = fs::proximate(file);
      if (!has_item(state_.shared_files, name)) state_.shared_files.push_back(name);
      state_.shared_hash = hash_of_shared_files(state_);
    };
    // What both ends import is no cause of their difference, so the search can import it just once.
    if (plan.sides[kControl].plan.cases.size() == 1) plan.forking.pool = forks_;
    Comparison comparison = measure(plan, "overall");
    std::erase_if(comparison.rows,
                  [](const ComparisonRow& row) { return row.report_only || row.left_out; });
    drop_restated_sustained(comparison.rows);
    if (comparison.rows.empty())
      throw InputError("no case gives a verdict on both commits; check the flags");
    state_.overall = std::ranges::max(comparison.rows, {}, [&](const ComparisonRow& row) {
      return std::tuple(row.verdict == Verdict::kRegressed, row.verdict, worsening(row));
    });
    state_.overall->pairs.clear();
    state_.notes = comparison.notes;
    if (std::ranges::count(comparison.rows, Verdict::kRegressed, &ComparisonRow::verdict) > 1)
      state_.notes.emplace_back("Several series regressed, and this follows the worst of them.");
    save();
  }

  std::vector<Culprit> find(const std::vector<std::string>& line, const ComparisonRow& overall) {
    followed_ = overall;
    if (head_timed_out(overall)) {
      threshold_ = default_threshold(Basis::kPaired);
      return find_first_timeout(line, *this);
    }
    // A regression that is barely past the threshold may come in two smaller steps.
    threshold_ = std::min(overall.threshold.value_or(default_threshold(Basis::kPaired)),
                          std::expm1(worsening(overall) / 2));
    print_note("Looking among {} for those that cost more than {}.",
               format_count(line.size() - 1, "commit"), format_change(1 + threshold_));
    return without_reverted(find_culprits(line, overall, threshold_, *this));
  }

  std::optional<ComparisonRow> compare(const std::string& base, const std::string& head,
                                       Inquiry inquiry) override {
    const bool is_rough = inquiry.large_size.has_value();
    for (const Probe& probe : state_.probes) {
      if (std::tie(probe.base, probe.head, probe.confirms) ==
              std::tie(base, head, inquiry.confirms) &&
          (is_rough || !probe.rough))
        return probe.row;
    }
    if (state_.skip_reasons.contains(base) || state_.skip_reasons.contains(head))
      return std::nullopt;
    ComparisonRow row = try_commits(base, head, inquiry);
    if (state_.shared_hash != hash_of_shared_files(state_))
      throw Failure("{} changed during the bisection; run this again",
                    list_briefly(state_.shared_files));
    const auto blamed = [&] { return row.has_control_failed ? base : head; };
    // A commit that has run before was only unlucky, and the search cannot go on without it.
    if (!is_answer(row) && has_run(blamed())) row = try_commits(base, head, inquiry);
    if (is_answer(row)) {
      state_.probes.push_back({base, head, inquiry.confirms, row, is_rough});
    } else if (has_run(blamed())) {
      throw Failure("commit {} ran before and does not now ({}); run this again to go on",
                    short_hash(blamed()), row.note);
    } else {
      print_note("Skipping {}: {}", short_hash(blamed()), printable(row.note));
      state_.skip_reasons[blamed()] = row.note;
    }
    save();
    return is_answer(row) ? std::optional(row) : std::nullopt;
  }

  std::vector<std::string> merged_line(const std::string& parent,
                                       const std::string& commit) override {
    std::vector<std::string> others = repository_.parents(commit);
    std::erase(others, parent);
    const std::optional<std::string> start =
        others.size() == 1 ? repository_.common_ancestor(parent, others.front()) : std::nullopt;
    return start ? repository_.line_between(*start, others.front()) : std::vector<std::string>{};
  }

 private:
  void save() { store_.save(versioned_document(state_)); }

  /// A commit keeps its layer, so that it prepares its data and builds its extensions once.
  std::shared_ptr<const Workspace> workspace(const std::string& commit) {
    std::shared_ptr<const Workspace>& known = workspaces_[commit];
    if (!known) known = workspace_of(repository_, commit, options_);
    return known;
  }

  [[nodiscard]] bool has_run(const std::string& commit) const {
    return commit == state_.good || commit == state_.bad ||
           has_item(state_.probes, commit, &Probe::head);
  }

  [[nodiscard]] bool is_answer(const ComparisonRow& row) const {
    return row.interval || (head_timed_out(followed_) && head_timed_out(row));
  }

  /// The row has no interval if one of the commits did not build or run.
  ComparisonRow try_commits(const std::string& base, const std::string& head, Inquiry inquiry) {
    SideWorkspaces workspaces;
    try {
      workspaces[kControl] = workspace(base);
      workspaces[kTreatment] = workspace(head);
      ComparisonRow row = measure_followed(plan_ab(suite_, options_, workspaces), inquiry);
      // Which of two copies of a commit is running as the time ends is chance.
      if (base == head) row.has_control_failed = false;
      row.pairs.clear();
      if (row.verdict >= Verdict::kMissing) row.interval.reset();
      return row;
    } catch (const InputError& error) {
      CaseDeadline(std::nullopt).check(Clock::now());
      return {.note = error.what(), .has_control_failed = !workspaces[kControl]};
    }
  }

  /// A revert and a later culprit cancel out, so the search passed over both.
  std::vector<Culprit> without_reverted(const std::vector<Culprit>& found) {
    std::vector<Culprit> standing;
    std::deque<Culprit> open(found.begin(), found.end());
    for (std::set<std::string> seen; !open.empty(); open.pop_front()) {
      const Culprit& culprit = open.front();
      if (!seen.insert(culprit.commit).second) continue;
      const std::optional<std::string> revert = repository_.revert_of(culprit.commit, state_.bad);
      if (!revert || repository_.revert_of(*revert, state_.bad)) {
        standing.push_back(culprit);
        continue;
      }
      const std::string note = fmt::format("Commit {} was slower too, and {} reverted it.",
                                           short_hash(culprit.commit), short_hash(*revert));
      if (!has_item(state_.notes, note)) state_.notes.push_back(note);
      const std::optional<ComparisonRow> since =
          *revert == state_.bad ? std::nullopt : compare(*revert, state_.bad, {});
      if (!since || since->verdict != Verdict::kRegressed) continue;
      std::ranges::move(
          find_culprits(repository_.line_between(*revert, state_.bad), *since, threshold_, *this),
          std::back_inserter(open));
    }
    return standing;
  }

  Comparison measure(AbPlan& plan, const std::string& kind) {
    const std::string range =
        fmt::format("{}..{}", short_hash(plan.sides[kControl].workspace->commit()),
                    short_hash(plan.sides[kTreatment].workspace->commit()));
    plan.title = range;
    ignore_outputs_unless_required(plan);
    for (const AbSide& side : plan.sides) side.plan.require_engines();
    const Comparison result = measure_ab(
        plan, *suite_.make_driver(),
        {.run_folder = store_.run_folder() / fmt::format("{}-{}", range, kind) / "logs"});
    CaseDeadline(std::nullopt).check(Clock::now());
    return result;
  }

  ComparisonRow measure_followed(AbPlan plan, Inquiry inquiry) {
    const std::string& id = followed_.info.case_id;
    for (AbSide& side : plan.sides) {
      if (side.plan.cases.size() > 1)
        std::erase_if(side.plan.cases, [&](const CaseSpec& spec) { return spec.id() != id; });
      if (side.plan.cases.empty()) throw InputError("it has no case {}", id);
    }
    // Telling the two halves apart takes fewer pairs than sizing a change does.
    const bool confirms = inquiry.confirms;
    plan.bisect = !confirms;
    // Work that recurs shows only in long turns.
    plan.is_rough = inquiry.large_size && followed_.info.quantity == quantity::kLatency;
    plan.explains = confirms;
    plan.follows = followed_.metric.substr(id.size() + 1);
    if (!confirms && forks_->knows_imports()) plan.forking.pool = forks_;
    plan.warns_of_same_code = false;
    plan.policy = {.threshold = confirms ? threshold_ : 2 * threshold_};
    if (inquiry.large_size) plan.policy.threshold = std::expm1(*inquiry.large_size);
    const std::string kind = confirms ? "confirm" : "probe";
    const Comparison result = measure(plan, inquiry.large_size ? "rough" : kind);
    const auto row = std::ranges::find_if(result.rows, [&](const ComparisonRow& each) {
      return each.info.quantity == followed_.info.quantity;
    });
    return row == result.rows.end() ? result.rows.front() : *row;
  }

  const Suite& suite_;
  const Options& options_;
  const Repository& repository_;
  Bisection& state_;
  RunStore& store_;
  std::map<std::string, std::shared_ptr<const Workspace>> workspaces_;
  std::shared_ptr<ForkPool> forks_ = std::make_shared<ForkPool>();
  ComparisonRow followed_;
  double threshold_ = 0;
};

std::vector<std::string> commits_to_search(const Repository& repository, const Value& good,
                                           const Value& bad) {
  const std::string first = repository.resolve(good);
  const std::string last = repository.resolve(bad);
  if (first == last) bad.fail("this is the same commit as GOOD; name a later one");
  std::vector<std::string> line = repository.line_between(first, last);
  if (!line.empty()) return line;
  const std::optional<std::string> ancestor = repository.common_ancestor(first, last);
  if (ancestor == last)
    good.fail("'{}' comes after '{}'; name the older commit first", good.text, bad.text);
  good.fail("'{}' is not an ancestor of '{}'; {}", good.text, bad.text,
            ancestor ? "they branched at " + short_hash(*ancestor) + ", so start from that"
                     : "name one that is");
}

}  // namespace

int run_bisection(const Suite& suite, const Options& options, const std::string& flag_line,
                  const Value& good, const Value& bad) {
  const Repository repository = Repository::of_current_folder();
  const std::vector<std::string> line = commits_to_search(repository, good, bad);
  Problems problems;
  const Plan shared = read_run_options(options, problems);
  problems.throw_if_any();
  if (options.is_on("dryrun")) {
    for (const std::string& commit : line)
      print_result(
          fmt::format("{} {}\n", short_hash(commit), printable(repository.subject(commit))));
    return kExitOk;
  }

  Bisection state{
      .good = line.front(), .bad = line.back(), .environment = describe_new_run(shared.labels)};
  state.question =
      stable_hash(fmt::format("{} {} {} {} {}", state.good, state.bad, flag_line,
                              to_text(state.environment["machine"]), fs::current_path().string()));
  catch_stop_signals();
  announce_measuring();
  RunStore store = open_store(shared.destination, state);
  LiveProber prober(suite, options, repository, state, store);
  try {
    prober.size_regression();
    if (state.overall &&
        (state.overall->verdict == Verdict::kRegressed || head_timed_out(*state.overall)))
      state.culprits = prober.find(line, *state.overall);
    for (Culprit& culprit : state.culprits) culprit.subject = repository.subject(culprit.commit);
    state.finished = true;
  } catch (const std::exception&) {
    if (!stop_signal()) throw;
  }
  store.save(versioned_document(state));
  const bool delivered = store.deliver(render_bisection(state), versioned_document(state));
  print_note("Bisection: " + store.summary_path().string());
  if (const std::optional<int> signal = stop_signal()) return kExitSignalBase + *signal;
  if (!delivered) return kExitCaseFailed;
  if (!state.culprits.empty()) return kExitRegressed;
  return Comparison{.rows = {state.overall.value_or(ComparisonRow{})}}.exit_status(
      options.is_on("strict"));
}

}  // namespace userbench
