// Parses a module, compiles it, and runs it on the host's own arrays.
#include <iostream>
#include <vector>

#include "hlojit/hlojit.h"

constexpr char kAffine[] = R"(ENTRY affine {
  w = f32[2,3] parameter(0)
  x = f32[3] parameter(1)
  b = f32[2] parameter(2)
  wx = f32[2] dot(w, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  ROOT y = f32[2] add(wx, b)
})";

static absl::Status Run() {
  HLOJIT_ASSIGN_OR_RETURN(const hlojit::Module module, hlojit::ParseModule(kAffine));
  HLOJIT_ASSIGN_OR_RETURN(const hlojit::Executable affine, hlojit::Compile(module));

  const std::vector<float> w = {1, 2, 3, 4, 5, 6}, x = {1, 10, 100}, b = {0.5, -0.5};
  std::vector<float> y(2);
  HLOJIT_RETURN_IF_ERROR(affine.Run({w, x, b}, {y}));
  std::cout << "y = " << y[0] << ", " << y[1] << "\n";
  return absl::OkStatus();
}

int main() {
  const absl::Status status = Run();
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
