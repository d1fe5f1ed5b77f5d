#include "library/profiler/model_map.hpp"

#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/mobile/module.h>
#include <torch/nn/module.h>

#include "library/profiler/native_stack.hpp"

namespace userbench {
namespace {

std::intptr_t address_of(const void* object) { return reinterpret_cast<std::intptr_t>(object); }

std::intptr_t storage_address(const at::TensorBase& tensor) {
  return tensor.has_storage() ? address_of(tensor.storage().unsafeGetStorageImpl()) : 0;
}

void add_weight(ModelMap& map, const at::Tensor& weight, NameId owner) {
  if (!weight.defined()) return;
  map.weights.push_back(weight);
  map.owners.emplace(address_of(weight.unsafeGetTensorImpl()), owner);
  if (weight.has_storage()) map.owners.emplace(storage_address(weight), owner);
}

void add_module(ModelMap& map, const torch::nn::Module& module, NameId parent,
                const std::string& name) {
  const NameId id = map.modules.add_child(parent, name, short_class_name(module.name()));
  map.owners.emplace(address_of(&module), id);
  for (const at::Tensor& parameter : module.parameters(/*recurse=*/false))
    add_weight(map, parameter, id);
  for (const at::Tensor& buffer : module.buffers(/*recurse=*/false)) add_weight(map, buffer, id);
  for (const auto& child : module.named_children())
    add_module(map, *child.value(), id, child.key());
}

void add_object(ModelMap& map, const c10::ivalue::Object& object, NameId parent,
                const std::string& name) {
  const c10::ClassTypePtr type = object.type();
  const NameId id = map.modules.add_child(parent, name, type->name()->name());
  for (std::size_t slot = 0; slot < std::min(type->numAttributes(), object.slots().size());
       ++slot) {
    const c10::IValue& value = object.getSlot(slot);
    if (value.isTensor()) add_weight(map, value.toTensor(), id);
    if (value.isModule()) add_object(map, value.toObjectRef(), id, type->getAttributeName(slot));
  }
}

ModelMap map_of_script(const c10::ivalue::Object& object) {
  ModelMap map{.is_scripted = true};
  add_object(map, object, kNoId, "");
  return map;
}

}  // namespace

NameId ModelMap::owner_at(std::intptr_t address) const {
  const auto found = owners.find(address);
  return found == owners.end() ? kNoId : found->second;
}

NameId ModelMap::owner_of(const at::TensorBase& tensor) const {
  if (!tensor.defined()) return kNoId;
  const NameId owner = owner_at(address_of(tensor.unsafeGetTensorImpl()));
  return owner == kNoId ? owner_at(storage_address(tensor)) : owner;
}

ModelMap map_of(const torch::nn::Module& model, const std::string& type) {
  ModelMap map;
  if (!type.empty()) map.modules.add("", type);
  add_module(map, model, kNoId, "");
  return map;
}

ModelMap map_of(const torch::jit::Module& model) {
  if (model.hasattr("training")) return map_of_script(*model._ivalue());
  return {
      .is_scripted = true,
      .module_note =
          "A frozen graph hides its modules; profile the model before it is frozen to see them."};
}

ModelMap map_of(const torch::jit::mobile::Module& model) {
  ModelMap map = map_of_script(*model._ivalue());
  map.frames_of_handle = [&model](std::int64_t handle) { return lite_frames(model, handle); };
  if (model.hasDebugHandles()) return map;
  map.modules = {};
  map.owners.clear();
  map.unknown_module = "Model was not saved with debug information";
  map.module_note = map.unknown_module +
                    "; export it with 'userbench export-model', or with "
                    "_save_for_lite_interpreter(path, _save_mobile_debug_info=True).";
  return map;
}

}  // namespace userbench
