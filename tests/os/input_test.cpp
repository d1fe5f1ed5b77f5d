#include "os/input/flags.hpp"
#include "os/input/yaml.hpp"
#include "tests/support/catch.hpp"

namespace userbench {
namespace {

OptionSpecs specs() {
  using enum OptionSpec::Kind;
  return {
      {.key = "batch_size", .letter = 'b', .kind = kList, .value_name = "LIST", .help = "sizes"},
      {.key = "tag", .kind = kRepeated, .value_name = "K=V", .help = "tags"},
      {.key = "side", .value_name = "FLAGS", .help = "other flags"},
      {.key = "rows", .value_name = "N", .help = "rows"},
      {.key = "profile", .kind = kSwitch, .help = "profile"}};
}

}  // namespace

TEST_CASE("lists come from commas or repeats, and leave operands alone") {
  const Flags flags = parse_flags(
      specs(), {"-b", "1,2", "--batch-size=8", "--tag", "a=1,2", "file", "--rows", "-1"});
  CHECK(flags.options.all("batch_size").size() == 3);
  CHECK(flags.options.is_listed("batch_size"));
  CHECK(flags.options.text("tag") == "a=1,2");
  CHECK(flags.options.text("rows") == "-1");
  CHECK(flags.operands == std::vector<std::string>{"file"});
  CHECK_FALSE(parse_flags(specs(), {"-b", "1"}).options.is_listed("batch_size"));
}

TEST_CASE("a flag never takes the next flag for its value by accident") {
  const Options options = parse_flags(specs(), {"--side=", "--profile"}).options;
  CHECK(options.text("side") == "");
  CHECK(options.is_on("profile"));
  CHECK_THROWS_WITH(parse_flags(specs(), {"--rows", "--profile"}), "--rows: its N is missing");
  CHECK_THROWS_WITH(parse_flags(specs(), {"--rows="}), "--rows: its N is missing");
}

TEST_CASE("a switch can be turned off again") {
  const Options on = parse_flags(specs(), {"--profile"}).options;
  CHECK_FALSE(on.overridden_by(parse_flags(specs(), {"--profile=false"}).options).is_on("profile"));
  CHECK(on.overridden_by({}).is_on("profile"));
}

TEST_CASE("an unknown flag in a file names the place and the nearest flag") {
  CHECK_THROWS_WITH(parse_flag_line(specs(), {"--bach-size=2", "s.yaml:4"}),
                    "s.yaml:4: unknown flag '--bach-size'; did you mean '--batch-size'?");
}

TEST_CASE("YAML anchors and merge keys are resolved, and own keys win") {
  const YamlNode root =
      parse_yaml("base: &base {a: 1, b: 2}\nuse:\n  <<: *base\n  B: 3\n", "f.yaml");
  CHECK(root.require("use").require("a").scalar().text == "1");
  CHECK(root.require("use").require("b").scalar().text == "3");
  CHECK(root.require("use").require("b").value.origin == "f.yaml:4: B");
}

TEST_CASE("YAML that would lose or invent a setting is refused with its line") {
  CHECK_THROWS_WITH(parse_yaml("a: 1\nb: 2\na: 3\n", "f"),
                    "f:3: 'a' is already set at f:1; keep one");
  CHECK_THROWS_WITH(parse_yaml("a: 1\n---\na: 2\n", "f"),
                    ContainsSubstring("f:3: a second YAML document"));
  CHECK_THROWS_WITH(parse_yaml("a: 1\nb: [\n", "f"), ContainsSubstring("f:3: not valid YAML"));
  CHECK_THROWS_WITH(parse_yaml("a: &a [*a]\n", "f"), ContainsSubstring("an alias of itself"));
}

}  // namespace userbench
