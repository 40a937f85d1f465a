// A pass is one function from a verified module to a verified module, and a row that describes it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// The settings that the user gave one pass, as `PASS:KEY=VALUE`. A pass takes each option that it
// knows before anything else, and the pipeline reports those that are left.
class PassOptions {
 public:
  void Set(std::string key, std::string value) { values_[std::move(key)] = std::move(value); }

  std::string TakeString(absl::string_view key, absl::string_view otherwise);
  absl::StatusOr<int64_t> TakeInt(absl::string_view key, int64_t otherwise);

  // InvalidArgument, listing the keys that were asked for, if a setting was never taken.
  absl::Status CheckAllTaken() const;

 private:
  std::map<std::string, std::string> values_;
  std::string known_keys_;
};

// Returns whether it changed the module.
class PassFunction {
 public:
  using Plain = absl::StatusOr<bool> (*)(Module&);
  using WithOptions = absl::StatusOr<bool> (*)(Module&, PassOptions&);

  // NOLINTBEGIN(google-explicit-constructor): a row names its function and no more.
  constexpr PassFunction(Plain function) : plain_(function) {}
  constexpr PassFunction(WithOptions function) : with_options_(function) {}
  // NOLINTEND(google-explicit-constructor)

  absl::StatusOr<bool> operator()(Module& module, PassOptions& options) const {
    return plain_ != nullptr ? plain_(module) : with_options_(module, options);
  }

 private:
  Plain plain_ = nullptr;
  WithOptions with_options_ = nullptr;
};

// Where a pass stands in the pipeline, and why. A plugin's pass goes directly after or before the
// first run of the one that it names; with no placement, it runs only when asked for by name.
struct Placement {
  absl::string_view pass;
  absl::string_view reason;
  bool before = false;
};
constexpr Placement After(absl::string_view pass, absl::string_view reason) {
  return {pass, reason, false};
}
constexpr Placement Before(absl::string_view pass, absl::string_view reason) {
  return {pass, reason, true};
}

enum PassFlag : uint32_t {
  kChangesValues =
      1 << 0,          // Results may differ afterwards, by the tolerance that a check is given.
  kRequired = 1 << 1,  // Later stages depend on it, so it cannot be disabled.
  kForInterpreter = 1 << 2,  // Part of the interpreter's pipeline too.
  kFastMathOnly = 1 << 3,
  kRepeats = 1 << 4,  // Neighbours with this flag run in rounds, while they find work.
};

// The strings are not copied: they must outlive every use of the pass, as literals do.
struct Pass {
  absl::string_view name;
  PassFunction run;
  absl::string_view description;  // One line.
  uint32_t flags = 0;
  Placement placement = {};

  constexpr bool has(PassFlag flag) const { return (flags & flag) != 0; }
};

}  // namespace hlojit
