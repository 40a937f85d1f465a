#include "hlojit/hlo/text/backend_config.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/hlo/text/scanner.h"

namespace hlojit::text {
namespace {

CustomCallOptions::Value ReadValue(Scanner& in) {
  if (in.Peek() == '"') return in.String();
  if (in.AcceptWord("true")) return true;
  if (in.AcceptWord("false")) return false;
  const absl::string_view number = in.PeekNumber();
  int64_t integer = 0;
  double real = 0;
  const bool is_integer = absl::SimpleAtoi(number, &integer);
  if (!is_integer && !absl::SimpleAtod(number, &real)) return std::string(in.RawValue());
  in.Take(number.size());
  return is_integer ? CustomCallOptions::Value(integer) : real;
}

void ReadEntry(Scanner& in, CustomCallOptions& options) {
  std::string key = in.Peek() == '"' ? in.String() : std::string(in.Word("a key"));
  // In MLIR a key alone is a flag, and a value may be followed by its type.
  CustomCallOptions::Value value = true;
  if (in.Accept('=') || in.Accept(':')) value = ReadValue(in);
  if (in.Accept(':')) in.RawValue();
  if (in.ok()) options.values.emplace(std::move(key), std::move(value));
}

// "0,1;2,3".
std::vector<DimVector> ReadGroups(Scanner& in) {
  std::vector<DimVector> groups(1);
  while (!in.AtEnd()) {
    groups.back().push_back(in.Integer());
    if (in.Accept(';')) {
      groups.emplace_back();
    } else if (!in.AtEnd()) {
      in.Expect(',');
    }
  }
  return groups;
}

}  // namespace

CustomCallOptions ReadBackendConfig(const CustomCallAttrs& call) {
  CustomCallOptions options;
  Scanner in(call.backend_config);
  if (IsDeviceTarget(call.target)) {
    std::vector<DimVector> groups = ReadGroups(in);
    if (in.ok()) options.values.emplace(kGroupsOption, std::move(groups));
  } else if (in.Peek() == '{') {
    in.List('{', '}', [&] { ReadEntry(in, options); });
  }
  return options;
}

}  // namespace hlojit::text
