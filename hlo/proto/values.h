// Shapes, literals and attributes, to their messages and back. Readers take any bytes.
#pragma once

#include "absl/status/statusor.h"
#include "hlojit/hlo/attrs.h"
#include "hlojit/hlo/literal.h"
#include "hlojit/hlo/module.h"
#include "hlojit/hlo/proto/messages.h"

namespace hlojit::proto {

void WriteShape(const hlojit::Shape& shape, Shape& message, Arena& arena);
absl::StatusOr<hlojit::Shape> ReadShape(const Shape& message);

// The data goes in the order of the layouts in `shape`, the shape of the constant.
void WriteLiteral(const hlojit::Literal& literal, const hlojit::Shape& shape, Literal& message,
                  Arena& arena);
absl::StatusOr<hlojit::Literal> ReadLiteral(const Literal& message);

// The module's aliases and donors.
void WriteDonations(const hlojit::Module::Config& config, Module& message, Arena& arena);
void ReadDonations(const Module& message, hlojit::Module::Config& config);

// All but a constant's value. `attrs` has the type that the opcode wants.
void WriteAttrs(Attrs attrs, Instruction& message, Arena& arena);
absl::Status ReadAttrs(Instruction message, Attrs& attrs);

}  // namespace hlojit::proto
