#include <clocale>
#include <locale>

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/ranges.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "os/input/yaml.hpp"
#include "os/process/secrets.hpp"
#include "present/result/text.hpp"
#include "results/documents.hpp"
#include "tests/support/properties.hpp"
#include "trace/chrome/events.hpp"
#include "trace/profile/csv.hpp"

namespace userbench {
namespace {

/// Every way in which we read and write a number.
std::string numbers_as_we_spell_them() {
  const double ms = parse_yaml("ms: 1234.5", "f").require("ms").scalar().as_number();
  const Profile profile{.rows = {{"op", 1234567, ms, parse_json("2345.25", "f").get<double>()}}};
  Result run;
  add_case(run, {.id = "a",
                 .status = Status::kOk,
                 .settings = {.batch_size = 4096},
                 .processes = {{.steps_ms = {ms}}},
                 .profile = profile});
  return summary_document(run) + render_result(run) + profile_csv(profile) + format_bytes(ms) +
         chrome::number(ms) + chrome::microseconds(1234567890);
}

}  // namespace

TEST_CASE("quoted words and ranges read back as they were written") {
  check_property([] {
    const std::vector<std::string> words{awkward_text(), awkward_text()};
    RC_ASSERT(split_words(shell_quote(words[0]) + ' ' + shell_quote(words[1])).value() == words);
    const auto set =
        *rc::gen::nonEmpty(rc::gen::container<std::set<int>>(rc::gen::inRange(0, 200)));
    const std::vector numbers(set.begin(), set.end());
    RC_ASSERT(parse_ranges(format_ranges(numbers), 200).value() == numbers);
  });
}

TEST_CASE("our check of UTF-8 agrees with the JSON library's") {
  const std::string bytes = "a\x80\x8F\x90\x9F\xA0\xBF\xC0\xC2\xE0\xE1\xED\xF0\xF4\xF5\xF8";
  check_property([&] {
    for (int attempt = 0; attempt < 20; ++attempt) {
      std::string text;
      for (int count = pick(1, 4); count > 0; --count) text += *rc::gen::elementOf(bytes);
      RC_ASSERT(is_utf8(text) == Json::accept('"' + text + '"'));
    }
  });
}

TEST_CASE("secrets are hidden alike, however the text is cut into pieces") {
  const Secrets secrets({{"A_KEY", "aaabbb"}, {"B_KEY", "aaabbbab"}, {"C_KEY", "bbbaaa"}});
  check_property([&] {
    std::string whole;
    std::string pending;
    std::string hidden;
    for (int count = pick(1, 30); count > 0; --count) {
      const std::string piece(static_cast<std::size_t>(pick(1, 3)), toss() ? 'a' : 'b');
      whole += piece;
      pending += piece;
      hidden += secrets.take_hidden(pending);
    }
    hidden += secrets.hide(pending);
    RC_ASSERT(hidden == secrets.hide(whole));
    RC_ASSERT(hidden.find("aaabbb") == std::string::npos);
  });
}

TEST_CASE("the locale of a program that links us changes no number") {
  const TemporaryFolder folder;
  if (!capture_output({"localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder.path() / "de_DE"})) {
    if (std::getenv("CI") != nullptr) FAIL("localedef cannot build de_DE");
    SKIP("localedef cannot build de_DE");
  }
  const std::string expected = numbers_as_we_spell_them();
  setenv("LOCPATH", folder.path().c_str(), 1);
  const std::locale original = std::locale::global(std::locale("de_DE"));
  CHECK(std::string(std::localeconv()->decimal_point) == ",");
  CHECK(numbers_as_we_spell_them() == expected);
  std::locale::global(original);
  unsetenv("LOCPATH");
}

}  // namespace userbench

// glibc never frees its copy of LOCPATH.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): LeakSanitizer's name
extern "C" const char* __lsan_default_suppressions() { return "leak:argz_add_sep"; }
