#include "base/text.hpp"

#include "base/encoding.hpp"
#include "base/ranges.hpp"
#include "base/shell.hpp"
#include "base/text_table.hpp"
#include "base/units.hpp"
#include "tests/support/catch.hpp"

namespace userbench {

using Words = std::vector<std::string>;

TEST_CASE("suggest names the nearest valid word, or all when none is near") {
  const Words models{"resnet18", "resnet50", "resnext50_32x4d"};
  CHECK(suggest("resnet05", models) == "did you mean 'resnet50'?");
  CHECK(suggest("ResNeXt", models) == "did you mean 'resnext50_32x4d'?");
  CHECK(suggest("bert", models) == "choose from resnet18, resnet50, resnext50_32x4d");
}

TEST_CASE("half a surrogate pair does not swallow the next character") {
  using namespace std::string_literals;
  CHECK(decode_text("\xFF\xFE\x3D\xD8\x22\x00\x3D\xD8\x00\xDE"s) == "\uFFFD\"\U0001F600");
}

TEST_CASE("numbers are parsed whole or not at all") {
  CHECK(parse_integer("-12") == -12);
  CHECK(parse_number("1e-3") == 0.001);
  for (const char* text : {"", "12x", "1.5", "99999999999999999999"})
    CHECK_FALSE(parse_integer(text));
  for (const char* text : {"", "0,5", "nan", "inf"}) CHECK_FALSE(parse_number(text));
}

TEST_CASE("ranges are inclusive, sorted and bounded") {
  CHECK(parse_ranges("5-7, 0,6", 10) == std::vector{0, 5, 6, 7});
  CHECK(format_ranges({0, 5, 6, 7, 9}) == "0,5-7,9");
  for (const char* text : {"", "7-5", "-1", "3-", "11", "a"}) CHECK_FALSE(parse_ranges(text, 10));
}

TEST_CASE("splitting undoes quoting") {
  for (const std::string word : {"plain", "", "two words", "it's", R"(a"b\c)", "$(x) *"}) {
    CHECK(split_words("--flag " + shell_quote(word)) == Words{"--flag", word});
  }
  CHECK(split_words(R"(a\ b "c \" d")") == Words{"a b", "c \" d"});
  CHECK_FALSE(split_words("'open"));
}

TEST_CASE("figures get three significant digits and a fitting unit") {
  CHECK(format_duration(41.234) == "41.2 ms");
  CHECK(format_duration(9.998) == "10.0 ms");
  CHECK(format_duration(2710) == "2.71 s");
  CHECK(format_duration(0.0123) == "12.3 us");
  CHECK(format_duration(1200, 900) == "1200 ms");
  CHECK(format_bytes(3 * 1024 * 1024) == "3.00 MiB");
}

TEST_CASE("a table aligns by characters, drops empty columns and defuses control codes") {
  TextTable table({{"Name", TextTable::Align::kLeft}, {"Unused"}, {"N"}});
  table.add_row({"modèle", "", "1"});
  table.add_row({"a\033b", "", "22"});
  CHECK(table.render() == "Name     N\nmodèle   1\na?b     22\n");
}

TEST_CASE("the stable hash is FNV-1a") { CHECK(stable_hash("foobar") == "85944171f73967e8"); }

}  // namespace userbench
