#include "hlojit/codegen/donations.h"

#include "hlojit/hlo/status.h"
#include "hlojit/hlo/text/scanner.h"

namespace hlojit {
namespace {

Shape ParametersOf(const Computation& entry) {
  std::vector<Shape> shapes;
  for (const Instruction* parameter : entry.parameters()) shapes.push_back(parameter->shape());
  return Shape::Tuple(std::move(shapes));
}

// Counts the arrays ahead of the one that `path` leads to; -1 if it leads to none.
int LeafNumber(const Shape& shape, DimSpan path) {
  if (path.empty()) return shape.is_tuple() ? -1 : 0;
  if (path[0] < 0 || path[0] >= std::ssize(shape.elements())) return -1;
  int number = LeafNumber(shape.elements()[path[0]], path.subspan(1));
  if (number < 0) return -1;
  for (int i = 0; i < path[0]; ++i) number += static_cast<int>(shape.elements()[i].Leaves().size());
  return number;
}

class HeaderReader {
 public:
  HeaderReader(const Shape& parameters, const Shape& result)
      : parameters_(parameters), result_(result) {}

  absl::StatusOr<std::vector<Donation>> Read(const OpaqueAttrs& attrs) {
    for (const auto& [key, value] : attrs) {
      if (key != "input_output_alias" && key != "buffer_donor") continue;
      text::Scanner in(value);
      in.List('{', '}', [&, is_donor = key == "buffer_donor"] {
        if (is_donor) return donors_.push_back(ReadArgument(in));
        const int result = ReadLeaf(in, result_, {});
        in.Expect(':');
        donations_.push_back({ReadArgument(in), result});
      });
      if (!in.ok()) return InvalidArgument("in the module's ", key, ": ", in.error().message());
    }
    PairDonors();
    return donations_;
  }

 private:
  static int ReadLeaf(text::Scanner& in, const Shape& shape, DimVector path) {
    for (int64_t index : in.Integers()) path.push_back(index);
    const int number = LeafNumber(shape, path);
    if (number < 0) in.Fail(in.rest(), "an index names no array of the entry's signature");
    return number;
  }

  // `(PARAMETER, {PATH})`, perhaps with `may-alias` or `must-alias`.
  int ReadArgument(text::Scanner& in) const {
    in.Expect('(');
    const int64_t parameter = in.Integer();
    in.Expect(',');
    const int argument = ReadLeaf(in, parameters_, {parameter});
    if (in.Accept(',')) in.Word("may-alias or must-alias");
    in.Expect(')');
    return argument;
  }

  void PairDonors() {
    const std::vector<Shape> arguments = parameters_.Leaves();
    const std::vector<Shape> results = result_.Leaves();
    std::vector<bool> is_taken(results.size());
    for (const Donation& donation : donations_) is_taken[donation.result] = true;
    for (int donor : donors_) {
      for (int result = 0; result < std::ssize(results); ++result) {
        if (is_taken[result] || results[result] != arguments[donor]) continue;
        is_taken[result] = true;
        donations_.push_back({donor, result});
        break;
      }
    }
  }

  const Shape& parameters_;
  const Shape& result_;
  std::vector<Donation> donations_;
  std::vector<int> donors_;
};

absl::Status Check(absl::Span<const Donation> donations, const std::vector<Shape>& arguments,
                   const std::vector<Shape>& results) {
  std::vector<bool> has_given(arguments.size());
  std::vector<bool> has_taken(results.size());
  for (const Donation& donation : donations) {
    const auto refuse = [&](const auto&... reason) {
      return InvalidArgument("cannot donate argument ", donation.argument, " to result ",
                             donation.result, ": ", reason...);
    };
    const auto [a, r] = donation;
    if (a < 0 || a >= std::ssize(arguments) || r < 0 || r >= std::ssize(results)) {
      return refuse("there are ", arguments.size(), " arguments and ", results.size(), " results");
    }
    if (has_given[a] || has_taken[r]) return refuse("one of them is in another donation");
    has_given[a] = has_taken[r] = true;
    if (arguments[a].byte_size() != results[r].byte_size()) {
      return refuse(arguments[a].ToString(), " and ", results[r].ToString(), " differ in size");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Donation>> ChooseDonations(
    const Module& module, const std::optional<std::vector<Donation>>& requested) {
  const Shape parameters = ParametersOf(*module.entry());
  const Shape& result = module.entry()->root()->shape();
  HLOJIT_ASSIGN_OR_RETURN(
      std::vector<Donation> donations,
      requested ? *requested : HeaderReader(parameters, result).Read(module.config().opaque_attrs));
  HLOJIT_RETURN_IF_ERROR(Check(donations, parameters.Leaves(), result.Leaves()));
  return donations;
}

}  // namespace hlojit
