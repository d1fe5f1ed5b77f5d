#include "models/runtime/weights.hpp"

#include <ATen/ops/from_blob.h>

#include <regex>
#include <set>

#include "library/tensors/dtypes.hpp"
#include "models/runtime/archive.hpp"
#include "models/spec/safetensors.hpp"

namespace userbench {

bool are_safetensors(const std::string& path) {
  return path.ends_with(".safetensors") || fs::is_directory(path);
}

void load_weights(const NamedTensors& weights, const std::string& path) {
  const auto in_any_layer = [number = std::regex("[.][0-9]+")](const std::string& name) {
    return std::regex_replace(name, number, ".0");
  };
  std::set<std::string> layers;
  for (const auto& [name, weight] : weights) layers.insert(in_any_layer(name));
  std::set<std::string> filled;
  const auto fill = [&](const std::string& saved_name, const at::Tensor& saved) {
    // A checkpoint of a language model's body alone lacks the name of that body.
    for (const std::string& name :
         {saved_name, "transformer." + saved_name, "model." + saved_name}) {
      const auto own = weights.find(name);
      if (own == weights.end()) continue;
      TORCH_CHECK(saved.sizes() == own->second.sizes(), path, ": '", name, "' has the shape ",
                  saved.sizes(), ", and the model needs ", own->second.sizes());
      TORCH_CHECK(!own->second.is_floating_point() ||
                      (saved.is_floating_point() && saved.element_size() > 1),
                  path, " is quantized, as '", name, "' is ", saved.scalar_type(),
                  "; give its unquantized weights");
      own->second.detach().copy_(saved);
      filled.insert(name);
      return;
    }
    for (const char* body : {"", "transformer.", "model."}) {
      TORCH_CHECK(!layers.contains(in_any_layer(body + saved_name)), path, " has '", saved_name,
                  "', so the model has too few layers for it");
    }
  };
  if (are_safetensors(path)) {
    for (const fs::path& file :
         fs::is_directory(path) ? safetensors_in(path) : std::vector<fs::path>{path}) {
      for (RawTensor& raw : read_safetensors(file)) {
        TORCH_CHECK(!raw.dtype.starts_with("float8"), path, " is quantized, as '", raw.name,
                    "' is ", raw.dtype, "; give its unquantized weights");
        const at::Tensor saved = at::from_blob(raw.bytes.data(), raw.shape, dtype_named(raw.dtype));
        TORCH_CHECK(saved.nbytes() == raw.bytes.size(), file.string(),
                    " is cut off; copy it again");
        fill(raw.name, saved);
      }
    }
  } else {
    for (const auto& [name, saved] : read_tensor_dict(path)) fill(name, saved);
  }
  for (const auto& [name, weight] : weights)
    TORCH_CHECK(filled.contains(name), path, " has no '", name,
                "'; are these the weights of another model?");
}

}  // namespace userbench
