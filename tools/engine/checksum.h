// Guards stored bytes against damage, though not against forgery.
#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace hlojit::engine {

std::string WithChecksum(absl::string_view contents);
// The contents, or nothing if the checksum does not match.
absl::string_view CheckedContents(absl::string_view bytes);

}  // namespace hlojit::engine
