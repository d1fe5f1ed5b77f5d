#include "models/runtime/values.hpp"

#include <ATen/core/jit_type.h>
#include <ATen/ops/cat.h>
#include <c10/util/hash.h>

#include <span>
#include <unordered_set>

#include "base/errors.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"

namespace userbench {
namespace {

using c10::IValue;

/// Returns nothing for a leaf.
std::optional<Values> children_of(const IValue& value) {
  if (value.isTuple()) return value.toTupleRef().elements().vec();
  if (value.isList()) return value.toListRef().vec();
  if (value.isObject() && !value.isModule() && !value.isCustomClass())
    return value.toObjectRef().slots();
  if (!value.isGenericDict()) return std::nullopt;
  Values children;
  for (const auto& entry : value.toGenericDict()) children.push_back(entry.value());
  return children;
}

IValue list_of(const c10::TypePtr& type, const Values& items) {
  c10::impl::GenericList list(type);
  for (const IValue& item : items) list.push_back(item);
  return list;
}

std::optional<IValue> as_type(const IValue& value, const c10::TypePtr& type);

/// `type` is that of a tuple, a list or a dict.
std::optional<IValue> as_container(const IValue& value, const c10::TypePtr& type) {
  const bool wants_tuple = type->kind() == c10::TypeKind::TupleType;
  Values items = *children_of(value);
  const c10::ArrayRef<c10::TypePtr> inner = type->containedTypes();
  if (wants_tuple && items.size() != inner.size()) return std::nullopt;
  for (std::size_t index = 0; index < items.size(); ++index) {
    const auto item = as_type(items[index], wants_tuple ? inner[index] : inner.back());
    if (!item) return std::nullopt;
    items[index] = *item;
  }
  if (wants_tuple) return c10::ivalue::Tuple::createNamed(items, type->expect<c10::TupleType>());
  if (type->kind() == c10::TypeKind::ListType) return list_of(inner.back(), items);
  c10::impl::GenericDict dict(inner.front(), inner.back());
  for (auto item = items.begin(); const auto& entry : value.toGenericDict())
    dict.insert(entry.key(), *item++);
  return dict;
}

/// TorchScript goes by the type that a container declares, and a saved or drawn one declares none.
/// Returns nothing if the value is not of that type.
std::optional<IValue> as_type(const IValue& value, const c10::TypePtr& type) {
  if (type->isUnionType() && !value.isNone()) {
    for (const c10::TypePtr& choice : type->containedTypes())
      if (std::optional<IValue> converted = as_type(value, choice)) return converted;
    return std::nullopt;
  }
  if (type->kind() == c10::TypeKind::FloatType && value.isInt())
    return static_cast<double>(value.toInt());
  const bool is_sequence = value.isList() || value.isTuple();
  const bool wants_tuple = type->kind() == c10::TypeKind::TupleType && is_sequence;
  const bool wants_list = type->kind() == c10::TypeKind::ListType && is_sequence;
  const bool wants_dict = type->kind() == c10::TypeKind::DictType && value.isGenericDict();
  if (!wants_tuple && !wants_list && !wants_dict)
    return value.type()->isSubtypeOf(*c10::unshapedType(type)) ? std::optional(value)
                                                               : std::nullopt;

  return as_container(value, type);
}

/// The tracer and the inliner number their names, as in "input_ids.1".
std::string name_of(const c10::Argument& parameter) {
  return parameter.name().substr(0, parameter.name().find('.'));
}

}  // namespace

void collect_tensors(const IValue& value, std::vector<at::Tensor>& tensors) {
  if (value.isTensor()) {
    tensors.push_back(value.toTensor());
  } else if (const std::optional<Values> children = children_of(value)) {
    for (const IValue& child : *children) collect_tensors(child, tensors);
  }
}

std::vector<at::Tensor> tensors_in(const Values& values) {
  std::vector<at::Tensor> tensors;
  tensors.reserve(values.size());
  for (const IValue& value : values) collect_tensors(value, tensors);
  return tensors;
}

IValue map_tensors(const IValue& value,
                   const std::function<at::Tensor(const at::Tensor&)>& change) {
  const auto map_child = [&](const IValue& child) { return map_tensors(child, change); };
  if (value.isTensor()) return change(value.toTensor());
  if (value.isTuple()) return c10::ivalue::Tuple::create(mapped(*children_of(value), map_child));
  if (value.isList())
    return list_of(value.toList().elementType(), mapped(*children_of(value), map_child));
  if (!value.isGenericDict()) return value;
  const c10::impl::GenericDict dict = value.toGenericDict().copy();
  for (const auto& entry : dict) entry.setValue(map_child(entry.value()));
  return dict;
}

Values batched(const Values& request, int count, std::optional<std::int64_t> batch_size) {
  const auto join = [&](const at::Tensor& tensor) {
    if (tensor.dim() == 0) return tensor.clone();
    const at::IntArrayRef sizes = tensor.sizes();
    const auto axis = std::ranges::find(sizes, batch_size.value_or(sizes.front())) - sizes.begin();
    return at::cat(std::vector(static_cast<std::size_t>(count), tensor), axis % tensor.dim());
  };
  Values batch;
  for (const c10::IValue& value : request) batch.push_back(map_tensors(value, join));
  return batch;
}

std::size_t fingerprint(const Values& values) {
  std::size_t hash = values.size();
  for (const IValue& value : values) {
    if (const std::optional<Values> children = children_of(value))
      hash = c10::hash_combine(hash, fingerprint(*children));
    if (!value.isTensor() || !value.toTensor().has_storage()) continue;
    const c10::Storage& storage = value.toTensor().storage();
    const std::string_view bytes(static_cast<const char*>(storage.data()), storage.nbytes());
    hash = c10::get_hash(hash, value.toTensor().sizes(), std::hash<std::string_view>()(bytes));
  }
  return hash;
}

std::int64_t bytes_held(const std::vector<at::Tensor>& tensors) {
  std::unordered_set<const void*> seen;
  std::int64_t bytes = 0;
  for (const at::Tensor& tensor : tensors) {
    if (tensor.has_storage() && seen.insert(tensor.storage().data()).second)
      bytes += static_cast<std::int64_t>(tensor.storage().nbytes());
  }
  return bytes;
}

Values bind_to_method(const Arguments& arguments, const c10::FunctionSchema& method) {
  const std::span parameters = std::span(method.arguments()).subspan(1);  // the first is `self`
  const auto refuse = [&](const std::string& why) {
    const auto declared = mapped(parameters, [](const c10::Argument& parameter) {
      return fmt::format("{}: {}", name_of(parameter), parameter.type()->annotation_str());
    });
    throw Failure("{}; check the inputs against {}({})", why, method.name(), join(declared, ", "));
  };
  if (arguments.values.size() > parameters.size())
    refuse(fmt::format("{} inputs are too many", arguments.values.size()));
  auto bound = mapped(parameters, &c10::Argument::default_value);
  for (std::size_t index = 0; index < arguments.values.size(); ++index) {
    const std::string& name = arguments.names[index];
    const auto found = name.empty() ? parameters.begin() + static_cast<std::ptrdiff_t>(index)
                                    : std::ranges::find(parameters, name, name_of);
    if (found == parameters.end()) refuse(fmt::format("it has no argument '{}'", name));
    const auto position = static_cast<std::size_t>(found - parameters.begin());
    if (!name.empty() && position < index && arguments.names[position].empty())
      refuse(fmt::format("'{}' is given by position and by name", name));
    bound[position] = as_type(arguments.values[index], found->type());
    if (!bound[position]) {
      refuse(fmt::format("'{}' is given a {}", name_of(*found),
                         arguments.values[index].type()->annotation_str()));
    }
  }
  Values values;
  for (std::size_t index = 0; index < bound.size(); ++index) {
    if (!bound[index]) refuse(fmt::format("'{}' is not given", name_of(parameters[index])));
    values.push_back(bound[index].value_or(IValue()));
  }
  return values;
}

}  // namespace userbench
