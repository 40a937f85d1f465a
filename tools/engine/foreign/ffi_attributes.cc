#include "hlojit/tools/engine/foreign/ffi_attributes.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "hlojit/hlo/stablehlo/text/value_reader.h"
#include "hlojit/hlo/status.h"

namespace hlojit::engine::ffi {
namespace {

using stablehlo::As;

class Builder {
 public:
  absl::StatusOr<const Attributes*> Build(stablehlo::Dictionary entries) {
    std::ranges::sort(entries);
    auto& kinds = Keep(std::vector<Attributes::Kind>());
    auto& names = Keep(std::vector<const Bytes*>());
    auto& items = Keep(std::vector<const void*>());
    for (const auto& [name, value] : entries) {
      names.push_back(KeepText(name));
      if (const auto* text = As<absl::string_view>(value)) {
        kinds.push_back(Attributes::kString);
        items.push_back(KeepText(*text));
      } else if (const auto* number = As<stablehlo::Number>(value)) {
        const Literal& scalar = Keep(Literal::Scalar(number->type, number->value));
        kinds.push_back(Attributes::kScalar);
        items.push_back(
            &Keep(Attributes::Scalar{static_cast<int32_t>(number->type), scalar.data()}));
      } else if (const auto* tensor = As<stablehlo::Tensor>(value); tensor && tensor->value) {
        kinds.push_back(Attributes::kList);
        items.push_back(KeepList(tensor->shape, *tensor->value));
      } else if (const auto* inner = As<stablehlo::Dictionary>(value)) {
        kinds.push_back(Attributes::kDictionary);
        HLOJIT_ASSIGN_OR_RETURN(items.emplace_back(), Build(*inner));
      } else {
        return InvalidArgument("the option ", text::Quoted(name),
                               " has to be a number, a string, an array or a dictionary");
      }
    }
    return &Keep(Attributes{.count = std::ssize(items),
                            .kinds = kinds.data(),
                            .names = names.data(),
                            .items = items.data()});
  }

 private:
  template <typename T>
  T& Keep(T value) {
    auto kept = std::make_shared<T>(std::move(value));
    kept_.push_back(kept);
    return *kept;
  }

  const Bytes* KeepText(absl::string_view text) {
    return &Keep(Bytes{Keep(std::string(text)).c_str(), text.size()});
  }

  // `value` is a scalar if all elements are alike.
  const Attributes::List* KeepList(const Shape& shape, const Literal& value) {
    Literal& elements = Keep(Literal(shape));
    for (int64_t at = 0; at < shape.byte_size(); at += value.shape().byte_size()) {
      std::copy_n(value.data(), value.shape().byte_size(), elements.mutable_data() + at);
    }
    return &Keep(Attributes::List{static_cast<int32_t>(shape.type()),
                                  static_cast<size_t>(shape.element_count()), elements.data()});
  }

  std::vector<std::shared_ptr<const void>> kept_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<const Attributes>> ReadAttributes(absl::string_view config) {
  stablehlo::Program owner(std::make_shared<SourceFile>());
  text::Scanner in(config);
  stablehlo::Dictionary entries;
  if (!in.AtEnd()) stablehlo::ValueReader(in, owner).ReadDictionary(entries);
  if (!in.ok()) return InvalidArgument("its options cannot be read: ", in.error().message());
  const auto builder = std::make_shared<Builder>();
  HLOJIT_ASSIGN_OR_RETURN(const Attributes* attributes, builder->Build(std::move(entries)));
  return std::shared_ptr<const Attributes>(builder, attributes);
}

}  // namespace hlojit::engine::ffi
