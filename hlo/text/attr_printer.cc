#include <algorithm>
#include <type_traits>

#include "absl/strings/str_join.h"
#include "hlojit/hlo/text/alias_syntax.h"
#include "hlojit/hlo/text/attr_syntax.h"
#include "hlojit/hlo/text/literal_syntax.h"
#include "hlojit/hlo/text/shape_syntax.h"

namespace hlojit::text {
namespace {

template <typename Range, typename F>
std::string Join(const Range& items, absl::string_view separator, const F& text_of) {
  return absl::StrJoin(items, separator, [&](std::string* out, const auto& item) {
    absl::StrAppend(out, text_of(item));
  });
}

std::string Text(int64_t value) { return absl::StrCat(value); }
std::string Text(int32_t value) { return absl::StrCat(value); }
std::string Text(bool value) { return value ? "true" : "false"; }
std::string Text(const std::string& value) { return StringText(value); }

std::string Text(float value) {
  std::string text;
  AppendLiteral(Literal::Scalar(ElementType::kF32, value), 1, text);
  return text;
}

template <typename Enum>
  requires std::is_enum_v<Enum>
std::string Text(Enum value) {
  return std::string(NamesOf(value)[static_cast<size_t>(value)]);
}

std::string Text(const DimVector& values) {
  return absl::StrCat("{", absl::StrJoin(values, ","), "}");
}

std::string Text(const std::vector<DimVector>& groups) {
  return absl::StrCat("{", Join(groups, ",", [](const DimVector& g) { return Text(g); }), "}");
}

std::string Text(const std::vector<Alias>& aliases) {
  return AliasesText(aliases, /*of_module=*/false);
}

std::string Text(const std::optional<std::vector<Shape>>& shapes) {
  if (!shapes) return "";
  const auto append = [](std::string* out, const Shape& shape) {
    AppendShape(shape, /*layouts=*/true, *out);
  };
  return absl::StrCat("{", absl::StrJoin(*shapes, ", ", append), "}");
}

std::string Text(const std::vector<SliceDim>& dims) {
  const auto range = [](const SliceDim& d) {
    return absl::StrCat("[", d.start, ":", d.limit,
                        d.stride == 1 ? "" : absl::StrCat(":", d.stride), "]");
  };
  return absl::StrCat("{", Join(dims, ", ", range), "}");
}

std::string Text(const std::vector<PadDim>& dims) {
  const bool interior = std::ranges::any_of(dims, [](const PadDim& d) { return d.interior != 0; });
  return Join(dims, "x", [&](const PadDim& d) {
    return absl::StrCat(d.low, "_", d.high, interior ? absl::StrCat("_", d.interior) : "");
  });
}

std::string Text(const Window& window) {
  const Window defaults(window.size());
  std::vector<std::string> parts;
  const auto add = [&](absl::string_view key, const auto& text_of) {
    const std::string text = Join(window, "x", text_of);
    if (text != Join(defaults, "x", text_of) || (key == "size" && !text.empty())) {
      parts.push_back(absl::StrCat(key, "=", text));
    }
  };
  for (const WindowPart& part : kWindowParts) {
    add(part.key, [&](const WindowDim& d) { return d.*part.member; });
  }
  add("pad", [](const WindowDim& d) { return absl::StrCat(d.pad_low, "_", d.pad_high); });
  add("rhs_reversal", [](const WindowDim& d) { return d.reversed ? 1 : 0; });
  return absl::StrCat("{", absl::StrJoin(parts, " "), "}");
}

std::string Labels(absl::string_view letters, int64_t first, int64_t second, DimSpan spatial) {
  std::string labels;
  for (int64_t d = 0; d < std::ssize(spatial) + 2; ++d) {
    const auto digit = static_cast<char>('0' + (std::ranges::find(spatial, d) - spatial.begin()));
    labels += d == first ? letters[0] : d == second ? letters[1] : digit;
  }
  return labels;
}

std::string Text(const ConvolutionDims& d) {
  return absl::StrCat(Labels("bf", d.input_batch, d.input_feature, d.input_spatial), "_",
                      Labels("io", d.kernel_input, d.kernel_output, d.kernel_spatial), "->",
                      Labels("bf", d.output_batch, d.output_feature, d.output_spatial));
}

template <typename T>
void AppendFieldsOf(Opcode opcode, const T& attrs, std::string& out) {
  std::vector<std::string> defaults;
  auto note_default = [&](absl::string_view, const auto& field, auto...) {
    defaults.push_back(Text(field));
  };
  const T default_attrs{};
  T::Fields(default_attrs, note_default);
  size_t i = 0;
  auto append = [&](absl::string_view key, const auto& field, auto... optional) {
    const std::string text = Text(field);
    // A scalar's broadcast reads better with `dimensions={}`, and XLA has no default transpose_a.
    const bool needed = sizeof...(optional) == 0 || OpNeedsField(opcode, key) ||
                        opcode == Opcode::kBroadcast || key == "transpose_a";
    if (text != defaults[i++] || needed) absl::StrAppend(&out, ", ", key, "=", text);
  };
  T::Fields(attrs, append);
}

}  // namespace

void AppendFields(Opcode opcode, const Attrs& attrs, std::string& out) {
  std::visit([&](const auto& self) { AppendFieldsOf(opcode, self, out); }, attrs);
}

}  // namespace hlojit::text
