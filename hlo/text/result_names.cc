#include "hlojit/hlo/text/result_names.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "hlojit/hlo/text/attr_syntax.h"

namespace hlojit::text {
namespace {

constexpr absl::string_view kKey = "frontend_attributes";

std::string KeyOfResult(size_t i) { return absl::StrCat("result.", i); }

OpaqueAttrs::iterator FindIn(OpaqueAttrs& attrs) {
  return std::ranges::find(attrs, kKey, &OpaqueAttrs::value_type::first);
}

}  // namespace

void TakeResultNames(Module::Config& config) {
  const auto attr = FindIn(config.opaque_attrs);
  if (attr == config.opaque_attrs.end()) return;
  std::vector<std::string> names, others;
  Scanner in(attr->second);
  in.List('{', '}', [&] {
    const absl::string_view key = in.Word("a key");
    in.Expect('=');
    if (key == KeyOfResult(names.size())) return names.push_back(in.String());
    others.push_back(absl::StrCat(key, "=", in.RawValue()));
  });
  if (!in.ok() || names.empty()) return;
  config.result_names = std::move(names);
  attr->second = absl::StrCat("{", absl::StrJoin(others, ","), "}");
  if (others.empty()) config.opaque_attrs.erase(attr);
}

OpaqueAttrs WithResultNames(const Module::Config& config) {
  OpaqueAttrs attrs = config.opaque_attrs;
  if (config.result_names.empty()) return attrs;
  std::vector<std::string> entries;
  for (const std::string& name : config.result_names) {
    entries.push_back(absl::StrCat(KeyOfResult(entries.size()), "=", StringText(name)));
  }
  if (FindIn(attrs) == attrs.end()) attrs.emplace_back(kKey, "{}");
  std::string& value = FindIn(attrs)->second;
  if (value.starts_with('{')) {
    value.insert(1, absl::StrCat(absl::StrJoin(entries, ","),
                                 Scanner(value).PeekSecond() == '}' ? "" : ","));
  }
  return attrs;
}

}  // namespace hlojit::text
