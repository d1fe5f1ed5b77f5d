#include "base/json.hpp"
#include "results/documents.hpp"
#include "results/tree/parsing.hpp"
#include "studies/cluster/merge.hpp"
#include "studies/cluster/shards.hpp"
#include "tests/support/properties.hpp"

namespace userbench {
namespace {

Fields any_fields() {
  Fields fields;
  for (int count = pick(0, 3); count > 0; --count) {
    const std::vector<Scalar> values{
        {}, toss(), std::int64_t{pick(-9, 9)} << 40, pick(1, 999) / 7.0, awkward_text()};
    fields[awkward_text()] = values.at(static_cast<std::size_t>(pick(0, 4)));
  }
  return fields;
}

Profile any_profile() {
  Profile profile{.steps = {pick(0, 9)}, .events = pick(0, 99), .notes = {awkward_text()}};
  profile.modules.add("", "Model");  // a module comes after its parent
  for (int count = pick(0, 3); count > 0; --count) {
    ProfileRow& row = profile.rows.emplace_back(
        ProfileRow{awkward_text(), pick(1, 99), pick(0, 9999) / 1e3, pick(0, 9999) / 1e3});
    if (toss()) row.shapes = awkward_text();
    if (toss()) row.phase = static_cast<Phase>(pick(0, 2));
    if (row.phase && toss()) profile.modules.add(row.module.emplace(awkward_text()), "Linear");
  }
  return profile;
}

Result any_run() {
  Result run{.name = "cpu", .run_id = awkward_text() + '1', .environment = any_fields()};
  run.tags = any_fields();
  for (int index = pick(1, 6); index > 0; --index) {
    CaseResult entry = measured_case(awkward_text() + std::to_string(index), pick(1, 99), 0.1);
    if (toss()) entry.status = static_cast<Status>(pick(1, 5));
    if (entry.status != Status::kOk) entry.error = awkward_text();
    if (toss()) entry.parameters = std::int64_t{pick(0, 99)} << 32;
    if (toss()) entry.profile = any_profile();
    if (toss())
      entry.processes.front().instructions = {.functions = {{awkward_text(), pick(0, 9)}},
                                              .operators = {{awkward_text(), pick(0, 9)}}};
    if (toss())
      entry.processes.front().series = {
          {"own", "own", awkward_text(), Better::kHigher, {1.0 * pick(0, 9)}}};
    entry.command = awkward_text();
    entry.warnings.resize(static_cast<std::size_t>(pick(0, 2)), awkward_text());
    add_case(run, std::move(entry));
  }
  return run;
}

/// Its cases and metrics, without what a merge adds or reorders.
std::string measurements_of(Result run) {
  for (CaseResult& entry : run.cases) entry.environment.clear();

  return summary_document({.cases = run.cases});
}

std::vector<SavedRun> shards_of(const Result& whole, int count) {
  Shard shard{.count = count};
  for (const CaseResult& entry : whole.cases) shard.plan.push_back(entry.id);
  std::vector<SavedRun> shards;
  for (; shard.index <= count; ++shard.index) {
    Result part{.name = whole.name, .run_id = std::to_string(shard.index), .shard = shard};
    for (const CaseResult& entry : whole.cases) {
      if (shard_of({.subject = {entry.id}, .settings = entry.settings}, count) == shard.index)
        add_case(part, entry);
    }
    shards.insert(shards.begin() + pick(0, shard.index - 1), {.result = std::move(part)});
  }
  return shards;
}

}  // namespace

TEST_CASE("a summary reads back as it was written") {
  const TemporaryFolder folder;
  check_property([&] {
    const Result run = any_run();
    const std::string text = summary_document(run);
    write_file_quickly(folder.path() / "run.json", text);
    const Result read = read_result(folder.path() / "run.json");
    RC_ASSERT(summary_document(read) == text);
    RC_ASSERT(read.cases.back().steps_ms() == run.cases.back().steps_ms());
    RC_ASSERT(parse_outline(text, "run").at("metrics").dump() ==
              Json::parse(text).at("metrics").dump());
  });
}

TEST_CASE("settings keep every saved key, whatever its value") {
  check_property([] {
    Fields fields = any_fields();
    for (const auto& [unused, value] : any_fields())
      fields[*rc::gen::element("model", "threads", "channels_last", "cores", "instances")] = value;
    RC_ASSERT(Settings::from_saved(fields).saved() == fields);
  });
}

TEST_CASE("shards merge to the whole, in any order and in two stages") {
  check_property([] {
    const Result whole = any_run();
    std::vector<SavedRun> shards = shards_of(whole, pick(1, 5));
    const Result merged = merge_runs(shards);
    RC_ASSERT(measurements_of(merged) == measurements_of(whole));

    const SavedRun late = shards.back();
    shards.pop_back();
    if (shards.empty()) return;
    const Result partial = merge_runs(shards);
    RC_ASSERT(late.result.cases.empty() || !partial.succeeded());
    RC_ASSERT(measurements_of(merge_runs({{.result = partial}, late})) == measurements_of(whole));
  });
}

}  // namespace userbench
