#pragma once

#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>
#include <nlohmann/json_fwd.hpp>

/// Declares that a struct's JSON form has these members, each under its own name.
#define JSON_MEMBERS(...) \
  void json_members(auto& member) { JSON_EACH(member, __VA_ARGS__); }

/// Calls `how("name", name)` for each name. base/json_members.hpp lists what `how` can be.
#define JSON_EACH(how, ...) \
  BOOST_PP_SEQ_FOR_EACH(JSON_ONE, how, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))
#define JSON_ONE(unused, how, name) how(BOOST_PP_STRINGIZE(name), name);

namespace userbench {

template <class Key, class Value, class... Unused>
struct JsonObject;

/// A JSON value. Objects keep their keys in the order written, and find a key in constant time.
using Json = nlohmann::basic_json<JsonObject>;

}  // namespace userbench
