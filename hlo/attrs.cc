#include "hlojit/hlo/attrs.h"

#include <ranges>
#include <type_traits>

namespace hlojit {
namespace {

struct KeyWriter {
  std::string& key;

  template <typename T>
  void operator()(const char*, const T& field, OptionalField = {}) {
    Write(field);
  }

  template <typename T>
  void Write(const T& value) {
    if constexpr (std::ranges::range<T>) {
      Write(value.size());
      for (const auto& element : value) Write(element);
    } else {
      static_assert(std::has_unique_object_representations_v<T> || std::is_scalar_v<T>);
      key.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
  }
  void Write(const WindowDim& w) {
    WriteAll(w.size, w.stride, w.pad_low, w.pad_high, w.base_dilation, w.window_dilation,
             w.reversed);
  }
  void Write(const ConvolutionDims& d) {
    WriteAll(d.input_batch, d.input_feature, d.input_spatial, d.kernel_input, d.kernel_output,
             d.kernel_spatial, d.output_batch, d.output_feature, d.output_spatial);
  }
  void Write(const Alias& a) { WriteAll(a.result_path, a.operand, a.operand_path); }

  void Write(const Shape& s) { WriteAll(s.type(), s.dims(), s.layout(), s.elements()); }

  void Write(const std::optional<std::vector<Shape>>& shapes) {
    Write(shapes.has_value());
    if (shapes) Write(*shapes);
  }

  void Write(const Literal& literal) {
    for (const Literal& leaf : literal.Leaves()) {
      WriteAll(leaf.shape().type(), leaf.shape().dims());
      key.append(reinterpret_cast<const char*>(leaf.data()), leaf.shape().byte_size());
    }
  }
  void WriteAll(const auto&... values) { (Write(values), ...); }
};

}  // namespace

// By the key, since shapes that differ only in their layouts compare equal.
bool CustomCallAttrs::operator==(const CustomCallAttrs& other) const {
  std::string own_key, other_key;
  KeyWriter own_writer{own_key}, other_writer{other_key};
  Fields(*this, own_writer);
  Fields(other, other_writer);
  return own_key == other_key;
}

void AppendKey(const Attrs& attrs, std::string& key) {
  KeyWriter writer{key};
  std::visit([&](const auto& self) { self.Fields(self, writer); }, attrs);
  if (const auto* parameter = std::get_if<ParameterAttrs>(&attrs)) writer.Write(parameter->number);
  const auto* constant = std::get_if<ConstantAttrs>(&attrs);
  if (constant != nullptr && constant->value) writer.Write(*constant->value);
}

}  // namespace hlojit
