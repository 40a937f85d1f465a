// The plugin's one export, and the objects that have no more to them: errors and events.
#include <algorithm>
#include <iterator>

#include "hlojit/tools/pjrt/functions.h"

namespace hlojit::pjrt {

struct Event {
  absl::Status outcome;
};

namespace {

constexpr int kMinorVersion = 104;
constexpr int64_t kStableHloVersion[] = {1, 17, 0};  // The newest that the reader knows.

// Nearly every event is this one, which is never destroyed.
Event* Success() {
  static auto* const success = new Event;
  return success;
}

Error* Lacking(void*) { return new Error{Unimplemented("hlojit lacks this function of PJRT")}; }

Api MakeApi() {
  Api api = {{sizeof api, Extensions()}, {{sizeof api.version}, 0, kMinorVersion}};
  std::ranges::fill(api.functions, Lacking);
#define HLOJIT_PJRT_FUNCTION(slot, name, ...) \
  api.functions[slot] = WithCInterface<call::name, name>;
#include "hlojit/pjrt/functions.def"
#undef HLOJIT_PJRT_FUNCTION
  return api;
}

}  // namespace

absl::Status PluginInitialize(call::PluginInitialize&) { return absl::OkStatus(); }

absl::Status PluginAttributes(call::PluginAttributes& a) {
  static constexpr absl::string_view kName = "stablehlo_current_version";
  static const NamedValue kVersion = {{sizeof kVersion},
                                      ListOf(kName),
                                      NamedValue::kIntegers,
                                      {.integers = kStableHloVersion},
                                      std::size(kStableHloVersion)};
  return Answer(a, List<NamedValue>{&kVersion, 1});
}

absl::Status ErrorDestroy(call::ErrorDestroy& a) {
  delete a.object;
  return absl::OkStatus();
}
absl::Status ErrorMessage(call::ErrorMessage& a) {
  return Answer(a, ListOf(a.object->status.message()));
}
absl::Status ErrorGetCode(call::ErrorGetCode& a) { return Answer(a, a.object->status.raw_code()); }
absl::Status ErrorForEachPayload(call::ErrorForEachPayload&) { return absl::OkStatus(); }

Event* FinishedEvent(const absl::Status& outcome) {
  return outcome.ok() ? Success() : new Event{outcome};
}

absl::Status EventDestroy(call::EventDestroy& a) {
  if (a.object != Success()) delete a.object;
  return absl::OkStatus();
}
absl::Status EventIsReady(call::EventIsReady& a) { return Answer(a, true); }
absl::Status EventError(call::EventError& a) { return a.object->outcome; }
absl::Status EventAwait(call::EventAwait& a) { return a.object->outcome; }
absl::Status EventOnReady(call::EventOnReady& a) {
  a.callback(a.object->outcome.ok() ? nullptr : new Error{a.object->outcome}, a.argument);
  return absl::OkStatus();
}

}  // namespace hlojit::pjrt

const hlojit::pjrt::Api* GetPjrtApi() {
  static const hlojit::pjrt::Api kApi = hlojit::pjrt::MakeApi();
  return &kApi;
}
