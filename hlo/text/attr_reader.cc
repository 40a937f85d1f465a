#include <algorithm>
#include <type_traits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "hlojit/hlo/suggest.h"
#include "hlojit/hlo/text/alias_syntax.h"
#include "hlojit/hlo/text/attr_syntax.h"
#include "hlojit/hlo/text/literal_syntax.h"
#include "hlojit/hlo/text/shape_syntax.h"

namespace hlojit::text {
namespace {

void Read(Scanner& in, int64_t& value) { value = in.Integer(); }
void Read(Scanner& in, DimVector& values) { values = in.Integers(); }
void Read(Scanner& in, std::vector<DimVector>& groups) { groups = ReadDeviceGroups(in); }

void Read(Scanner& in, std::vector<Alias>& aliases) { aliases = ReadAliases(in); }

void Read(Scanner& in, std::optional<std::vector<Shape>>& shapes) {
  shapes.emplace();
  in.List('{', '}', [&] { shapes->push_back(ReadShape(in)); });
}

void Read(Scanner& in, int32_t& value) {
  value = std::clamp<int64_t>(in.Integer(), INT32_MIN, INT32_MAX);
}

void Read(Scanner& in, bool& value) {
  value = in.AcceptWord("true");
  if (!value && !in.AcceptWord("false")) in.Expected("true or false");
}

void Read(Scanner& in, float& value) {
  const std::optional<Literal> scalar = ReadLiteral(in, Shape(ElementType::kF32));
  if (!scalar) in.Expected("a number");
  if (in.ok()) value = static_cast<float>(scalar->Number(0));
}

void Read(Scanner& in, std::string& value) {
  value = in.Peek() == '{' ? std::string(in.RawValue()) : in.String();
}

template <typename Enum>
  requires std::is_enum_v<Enum>
void Read(Scanner& in, Enum& value) {
  std::vector<absl::string_view> choices;
  const absl::Span<const absl::string_view> names = NamesOf(value);
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) continue;
    choices.push_back(names[i]);
    if (!absl::EqualsIgnoreCase(in.PeekWord(), names[i])) continue;
    in.Take(names[i].size());
    value = static_cast<Enum>(i);
    return;
  }
  in.Expected(absl::StrCat("one of ", absl::StrJoin(choices, ", ")));
}

void Read(Scanner& in, std::vector<SliceDim>& dims) {
  in.List('{', '}', [&] {
    SliceDim& dim = dims.emplace_back();
    in.Expect('[');
    dim.start = in.Integer();
    in.Expect(':');
    dim.limit = in.Integer();
    if (in.Accept(':')) dim.stride = in.Integer();
    in.Expect(']');
  });
}

// The separators in `1_2x3_4` touch their numbers; after a space they would start a name.
bool AcceptSeparator(Scanner& in, char separator) {
  return !in.AfterSpace() && in.Accept(separator);
}

void Read(Scanner& in, std::vector<PadDim>& dims) {
  if (in.Peek() != '-' && !absl::ascii_isdigit(in.Peek())) return;  // A scalar's padding is empty.
  do {
    PadDim& dim = dims.emplace_back();
    dim.low = in.Integer();
    in.Expect('_');
    dim.high = in.Integer();
    if (AcceptSeparator(in, '_')) dim.interior = in.Integer();
  } while (AcceptSeparator(in, 'x'));
}

void ReadWindowEntry(Scanner& in, absl::string_view key, WindowDim& dim) {
  if (const auto* part = std::ranges::find(kWindowParts, key, &WindowPart::key);
      part != std::end(kWindowParts)) {
    dim.*part->member = in.Integer();
  } else if (key == "pad") {
    dim.pad_low = in.Integer();
    in.Expect('_');
    dim.pad_high = in.Integer();
  } else if (key == "rhs_reversal") {
    dim.reversed = in.Integer() != 0;
  } else {
    in.Fail(key, "a window has no ", Quoted(key),
            DidYouMean(key, {"size", "stride", "pad", "lhs_dilate", "rhs_dilate", "rhs_reversal"}));
  }
}

void Read(Scanner& in, Window& window) {
  const absl::string_view start = in.rest();
  std::vector<absl::string_view> seen;
  in.Expect('{');
  while (in.ok() && !in.Accept('}')) {
    const absl::string_view key = in.Word("a part of the window, such as size=2x2, or '}'");
    if (std::ranges::count(seen, key) > 0) in.Fail(key, "the window gives ", key, " twice");
    in.Expect('=');
    const size_t earlier_rank = window.size();
    size_t rank = 0;
    do {
      if (++rank > window.size()) window.emplace_back();
      ReadWindowEntry(in, key, window[rank - 1]);
    } while (AcceptSeparator(in, 'x'));
    if (!seen.empty() && rank != earlier_rank) {
      in.Fail(key, "the window's ", key, " has ", rank, " dimensions, but its ", seen[0], " has ",
              earlier_rank);
    }
    seen.push_back(key);
  }
  if (!seen.empty() && std::ranges::count(seen, "size") == 0) {
    in.Fail(in.Since(start), "the window needs a size");
  }
}

// One of the three words of `dim_labels`: two letters and the digits from 0, each once.
bool ReadLabels(absl::string_view labels, absl::string_view letters, int64_t& first,
                int64_t& second, DimVector& spatial) {
  constexpr absl::string_view kDigits = "0123456789";
  if (labels.size() < 2) return false;
  const std::string wanted = absl::StrCat(letters, kDigits.substr(0, labels.size() - 2));
  if (!std::ranges::is_permutation(labels, wanted)) return false;
  first = labels.find(wanted[0]);
  second = labels.find(wanted[1]);
  for (char digit : wanted.substr(2)) spatial.push_back(labels.find(digit));
  return true;
}

void Read(Scanner& in, ConvolutionDims& d) {
  const absl::string_view value = in.RawValue();
  const size_t rank = std::min(value.find('_'), value.size());
  absl::string_view rest = value;
  const auto next = [&](absl::string_view separator) {
    const absl::string_view labels = rest.substr(0, rank);
    rest.remove_prefix(labels.size());
    return labels.size() == rank && absl::ConsumePrefix(&rest, separator) ? labels : "";
  };
  if (!ReadLabels(next("_"), "bf", d.input_batch, d.input_feature, d.input_spatial) ||
      !ReadLabels(next("->"), "io", d.kernel_input, d.kernel_output, d.kernel_spatial) ||
      !ReadLabels(next(""), "bf", d.output_batch, d.output_feature, d.output_spatial) ||
      !rest.empty()) {
    in.Fail(value, "dim_labels has to label each dimension of input_kernel->output once\n",
            "note: b is batch, f feature, i and o the kernel's input and output features, and "
            "digits are spatial; NHWC with HWIO is b01f_01io->b01f");
  }
}

}  // namespace

bool ReadField(Scanner& in, absl::string_view key, Attrs& attrs) {
  bool found = false;
  auto read = [&](absl::string_view field_key, auto& field, auto...) {
    if (field_key != key) return;
    found = true;
    Read(in, field);
  };
  std::visit([&](auto& self) { self.Fields(self, read); }, attrs);
  return found;
}

}  // namespace hlojit::text
