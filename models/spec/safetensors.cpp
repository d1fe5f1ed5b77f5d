#include "models/spec/safetensors.hpp"

#include <bit>
#include <cstring>
#include <set>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "os/files/destinations.hpp"

namespace userbench {
namespace {

using HeaderSize = std::uint64_t;
using DtypeNames = std::pair<std::string_view, std::string_view>;

/// The start of PyTorch's name of a type, and of the format's. Both go on with its bits.
constexpr auto kDtypeNames = std::to_array<DtypeNames>(
    {{"bool", "BOOL"}, {"bfloat", "BF"}, {"float", "F"}, {"uint", "U"}, {"int", "I"}});

std::string translate_dtype(const std::string& dtype, std::string_view DtypeNames::* from,
                            std::string_view DtypeNames::* to) {
  for (const DtypeNames& names : kDtypeNames)
    if (dtype.starts_with(names.*from))
      return std::string(names.*to) + dtype.substr((names.*from).size());
  return dtype;
}

}  // namespace

std::vector<RawTensor> read_safetensors(const fs::path& file) {
  const std::string text = read_file(file);
  try {
    HeaderSize size = 0;
    std::memcpy(&size, text.data(), std::min(sizeof size, text.size()));
    const Json header = Json::parse(text.substr(sizeof size, size));
    std::vector<RawTensor> tensors;
    for (const auto& [name, entry] : header.items()) {
      if (name == "__metadata__") continue;
      const auto [begin, end] = entry.at("data_offsets").get<std::pair<std::size_t, std::size_t>>();
      tensors.push_back(
          {name, translate_dtype(entry.at("dtype"), &DtypeNames::second, &DtypeNames::first),
           entry.at("shape"), text.substr(sizeof size + size + begin, end - begin)});
    }
    return tensors;
  } catch (const std::exception&) {
    throw InputError("{} is cut off, or is not a safetensors file", file.string());
  }
}

std::vector<fs::path> safetensors_in(const fs::path& folder) {
  std::set<fs::path> files;
  if (const auto index = try_read_file(folder / "model.safetensors.index.json")) {
    note_input(folder / "model.safetensors.index.json");
    const Json shards = parse_json(*index, folder.string()).value("weight_map", Json::object());
    for (const Json& name : shards)
      if (name.is_string()) files.insert(folder / fs::path(name.get<std::string>()).filename());
  } else if (fs::exists(folder / "model.safetensors")) {
    files.insert(folder / "model.safetensors");
  }
  if (files.empty())
    throw InputError("{} has no model.safetensors; write it with save_pretrained", folder.string());
  for (const fs::path& file : files) {
    if (!fs::exists(file)) throw InputError("the shard {} is missing", file.string());
    note_input(file);
  }
  return {files.begin(), files.end()};
}

void write_safetensors(const fs::path& file, const std::vector<RawTensor>& tensors) {
  Json header = Json::object();
  std::string data;
  for (const RawTensor& tensor : tensors) {
    header[tensor.name] = {
        {"dtype", translate_dtype(tensor.dtype, &DtypeNames::first, &DtypeNames::second)},
        {"shape", tensor.shape},
        {"data_offsets", {data.size(), data.size() + tensor.bytes.size()}}};
    data += tensor.bytes;
  }
  const std::string text = dump_line(header);
  const auto size = std::bit_cast<std::array<char, sizeof(HeaderSize)>>(HeaderSize{text.size()});
  write_file_quickly(file, std::string(size.begin(), size.end()) + text + data);
}

}  // namespace userbench
