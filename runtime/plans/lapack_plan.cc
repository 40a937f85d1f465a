#include "hlojit/runtime/plans/lapack_plan.h"

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "hlojit/hlo/status.h"
#include "hlojit/runtime/plans/params.h"
#include "hlojit/runtime/routines/lapack.h"

namespace hlojit {
namespace {

// A key of the backend config, and the letters that it may hold.
struct Option {
  absl::string_view key, letters;
};

// `arrays` lists the operands, "->", and the results, without their batch dimensions. Each has an
// element (T: the target's type, R: its real part, C: its complex type, I: s32) and a letter for
// each dimension; p is min(m, n). A digit is a result that is written over that operand.
struct Signature {
  absl::string_view name, types;
  LapackDriver driver;
  absl::string_view arrays;
  std::array<Option, LapackParams::kMaxOptions> options;
};

constexpr Option kTriangle = {"uplo", "LU"};
constexpr Option kLeftVectors = {"compute_left", "NV"};
constexpr Option kRightVectors = {"compute_right", "NV"};
using enum LapackDriver;
constexpr Signature kSignatures[] = {
    {"potrf", "sdcz", kPotrf, "Tnn -> 0 I", {kTriangle}},
    {"getrf", "sdcz", kGetrf, "Tmn -> 0 Ip I"},
    {"trsm",
     "sdcz",
     kTrsm,
     "Tkk Tmn -> 1",
     {{{"side", "LR"}, kTriangle, {"trans_x", "NTC"}, {"diag", "NU"}}}},
    {"geqrf", "sdcz", kGeqrf, "Tmn -> 0 Tp"},
    {"orgqr", "sd", kOrgqr, "Tmn Tk -> 0"},
    {"ungqr", "cz", kOrgqr, "Tmn Tk -> 0"},
    {"gesdd", "sdcz", kGesdd, "Tmn -> 0 Rp Tmu Tvn I", {{{"mode", "ASN"}}}},
    {"syevd", "sd", kSyevd, "Tnn -> 0 Rn I", {{{"mode", "NV"}, kTriangle}}},
    {"heevd", "cz", kSyevd, "Tnn -> 0 Rn I", {{{"mode", "NV"}, kTriangle}}},
    {"geev", "sd", kGeev, "Tnn -> Rn Rn Cnn Cnn I", {kLeftVectors, kRightVectors}},
    {"geev", "cz", kGeev, "Tnn -> Cn Cnn Cnn I", {kLeftVectors, kRightVectors}},
    {"gtsv", "sdcz", kGtsv, "Tn Tn Tn Tnk -> 0 1 2 3 I"},
};

constexpr absl::string_view kPrefix = "lapack_";
constexpr int64_t kMaxCount = std::numeric_limits<int32_t>::max();  // LAPACK counts in `int`.
constexpr int64_t kBlockSize = 64;  // No less than the one that LAPACK's blocked code picks.
constexpr int64_t kAlignment = 64;

const Signature* FindSignature(absl::string_view target) {
  if (!absl::ConsumePrefix(&target, kPrefix) || !absl::ConsumeSuffix(&target, "_ffi") ||
      target.empty()) {
    return nullptr;
  }
  for (const Signature& signature : kSignatures) {
    if (target.substr(1) == signature.name && absl::StrContains(signature.types, target[0])) {
      return &signature;
    }
  }
  return nullptr;
}

ElementType TypeOf(char type_letter, char element) {
  using enum ElementType;
  const bool is_single = type_letter == 's' || type_letter == 'c';
  const bool is_complex = type_letter == 'c' || type_letter == 'z';
  if (element == 'I') return kS32;
  if (element == 'C' || (element == 'T' && is_complex)) return is_single ? kC64 : kC128;
  return is_single ? kF32 : kF64;
}

// JAX gives a letter as its character code: `{uplo = 76 : ui8}` is L.
absl::StatusOr<char> FindLetter(const CustomCallOptions& options, const Option& option) {
  const int64_t* code = options.Find<int64_t>(option.key);
  for (char letter : option.letters) {
    if (code != nullptr && letter == *code) return letter;
  }
  return InvalidArgument("backend_config must set ", option.key,
                         " to the character code of one of the letters ", option.letters);
}

class Planner {
 public:
  Planner(const Instruction& call, const Signature& signature)
      : call_(call), signature_(signature) {
    params_.driver = signature.driver;
    params_.type = static_cast<uint8_t>(call.attrs<CustomCallAttrs>().target[kPrefix.size()]);
  }

  absl::StatusOr<RoutinePlan> Plan(const MachineModel& machine) {
    for (int i = 0; i < signature_.options.size() && !signature_.options[i].key.empty(); ++i) {
      HLOJIT_ASSIGN_OR_RETURN(params_.options[i],
                              FindLetter(call_.call_options(), signature_.options[i]));
    }
    HLOJIT_RETURN_IF_ERROR(BindArrays());
    HLOJIT_RETURN_IF_ERROR(CheckLayouts());
    HLOJIT_RETURN_IF_ERROR(CheckSizes());
    HLOJIT_RETURN_IF_ERROR(ReserveWork());
    if (const char* failure = LoadLapack()) return absl::FailedPreconditionError(failure);
    return RoutinePlan{.calls = {MakeCall(machine)}};
  }

 private:
  int64_t Size(char letter) const {
    if (letter == 'p') return std::min(Size('m'), Size('n'));
    const auto found = sizes_.find(letter);
    return found == sizes_.end() ? 0 : found->second;
  }

  absl::Status BindArrays() {
    std::vector<absl::string_view> patterns = absl::StrSplit(signature_.arrays, ' ');
    const auto arrow = std::ranges::find(patterns, "->");
    params_.operand_count = arrow - patterns.begin();
    patterns.erase(arrow);
    params_.buffer_count = patterns.size();

    std::vector<Shape> shapes;
    for (const Instruction* operand : call_.operands()) shapes.push_back(operand->shape());
    for (const Shape& leaf : call_.shape().Leaves()) shapes.push_back(leaf);
    if (call_.operand_count() != params_.operand_count || shapes.size() != patterns.size()) {
      return InvalidArgument("this target takes ", params_.operand_count, " operands and gives ",
                             params_.buffer_count - params_.operand_count, " results");
    }
    const int64_t batch_rank = std::max<int64_t>(shapes[0].rank() + 1 - patterns[0].size(), 0);
    batch_ = Pick(shapes[0].dims(), Sequence(batch_rank));
    for (int i = 0; i < shapes.size(); ++i) {
      const int source = absl::ascii_isdigit(patterns[i][0]) ? patterns[i][0] - '0' : i;
      const Shape expected = Bind(patterns[source], shapes[i]);
      if (shapes[i] != expected) {
        const bool is_operand = i < params_.operand_count;
        return InvalidArgument(is_operand ? "operand " : "result ",
                               is_operand ? i : i - params_.operand_count, " is ",
                               shapes[i].ToString(), ", but must be ", expected.ToString());
      }
      const DimSpan item = DimSpan(expected.dims()).subspan(batch_rank);
      params_.buffers[i] = source != i ? params_.buffers[source]
                                       : Reserve(expected.type(), item.empty() ? 1 : item[0],
                                                 item.size() < 2 ? 1 : item[1]);
    }
    return absl::OkStatus();
  }

  // The shape that `pattern` stands for. Letters that are new take their sizes from `found`.
  Shape Bind(absl::string_view pattern, const Shape& found) {
    DimVector dims = batch_;
    for (char letter : pattern.substr(1)) {
      sizes_.try_emplace(letter, dims.size() < found.rank() ? found.dim(dims.size()) : 1);
      dims.push_back(Size(letter));
    }
    return Shape(TypeOf(params_.type, pattern[0]), dims);
  }

  // XLA hands LAPACK the memory as it lies. Only in columns is that the matrix that is meant here.
  absl::Status CheckLayouts() const {
    const auto& layouts = call_.attrs<CustomCallAttrs>().operand_layouts;
    const auto is_by_columns = [row = std::ssize(batch_)](const Shape& shape) {
      if (shape.rank() != row + 2 || std::min(shape.dim(row), shape.dim(row + 1)) <= 1) return true;
      const DimVector& layout = shape.layout();
      return !layout.empty() && layout[0] == row && layout[1] == row + 1;
    };
    if (!layouts || std::ranges::all_of(*layouts, is_by_columns)) return absl::OkStatus();
    return Unimplemented("operand_layout_constraints has to give LAPACK its matrices by columns");
  }

  absl::Status CheckSizes() {
    const int64_t m = Size('m');
    const int64_t n = Size('n');
    const int64_t k = Size('k');
    if (std::max({m, n, k}) > kMaxCount) return TooLarge();
    params_.m = m;
    params_.n = n;
    params_.k = k;
    const char first_option = params_.options[0];
    if (params_.driver == kTrsm && k != (first_option == 'L' ? m : n)) {
      return InvalidArgument("a triangle of order ", k, " does not fit that side of a ", m, " by ",
                             n, " matrix");
    }
    if (params_.driver == kOrgqr && (m < n || n < k)) {
      return InvalidArgument("this target needs rows >= columns >= reflectors, but they are ", m,
                             ", ", n, " and ", k);
    }
    if (params_.driver == kGesdd && first_option != 'N') {
      const int64_t u = first_option == 'A' ? m : Size('p');
      const int64_t v = first_option == 'A' ? n : Size('p');
      if (Size('u') != u || Size('v') != v) {
        return InvalidArgument("this mode gives ", u, " left and ", v, " right singular vectors");
      }
    }
    return absl::OkStatus();
  }

  // Bounds on the minimum sizes in LAPACK's documentation, real or complex, with room for blocks.
  absl::Status ReserveWork() {
    const double n = Size('n');
    const double small = Size('p');
    const double large = std::max(Size('m'), Size('n'));
    const bool wants_vectors = params_.options[0] != 'N';
    double work = 0;
    double real_work = 0;
    double int_work = 1;
    if (params_.driver == kGeqrf || params_.driver == kOrgqr) {
      work = kBlockSize * n;
    } else if (params_.driver == kGesdd) {
      work = (2 * kBlockSize + 10) * small + (kBlockSize + 1) * large;
      if (wants_vectors) work += 4 * small * small;
      real_work = 7 * small + (wants_vectors ? 3 * small * small + 2 * small * large : 0);
      int_work += 8 * small;
    } else if (params_.driver == kSyevd) {
      real_work = 5 * n + (wants_vectors ? 2 * n * n : 0);
      work = real_work + (kBlockSize + 1) * n;
      int_work += 2 + 5 * n;
    } else if (params_.driver == kGeev) {
      work = (2 * kBlockSize + 4) * n;
      real_work = 2 * n * n;
    }
    if (std::max({work, real_work, int_work}) >= kMaxCount) return TooLarge();
    params_.work = Reserve(TypeOf(params_.type, 'T'), work + 1);
    params_.real_work = Reserve(TypeOf(params_.type, 'R'), real_work + 1);
    params_.int_work = Reserve(ElementType::kS32, int_work);
    return absl::OkStatus();
  }

  static absl::Status TooLarge() {
    return Unimplemented("this matrix is too large for LAPACK's 32-bit sizes");
  }

  LapackArray Reserve(ElementType type, int64_t rows, int64_t columns = 1) {
    const LapackArray array{rows, columns, ByteWidth(type), workspace_bytes_};
    const int64_t bytes = rows * columns * ByteWidth(type);
    workspace_bytes_ += (bytes + kAlignment - 1) / kAlignment * kAlignment;
    return array;
  }

  RoutineCall MakeCall(const MachineModel& machine) const {
    const LapackArray& last = params_.buffers[params_.operand_count - 1];
    const double order =
        params_.driver == kGtsv ? 1 : std::min(last.rows, params_.buffers[0].columns);
    const double elements =
        std::max(last.rows * last.columns, params_.buffers[0].rows * params_.buffers[0].columns);
    const int64_t rows = Product(batch_);
    RoutineCall call{
        .symbol = "hlojit_lapack",
        .function = hlojit_lapack,
        .params = ParamBytes(params_),
        .split = {.rows = rows,
                  .nanoseconds = rows * (machine.lapack_call_nanoseconds + order * elements)},
        .workspace_bytes = workspace_bytes_};
    for (int i = 0; i < params_.buffer_count; ++i) {
      const bool is_result = i >= params_.operand_count;
      call.buffers.push_back(
          {.kind = is_result ? RoutineBuffer::Kind::kResult : RoutineBuffer::Kind::kOperand,
           .index = is_result ? i - params_.operand_count : i,
           .is_written = is_result,
           .is_row_local = true});
    }
    return call;
  }

  const Instruction& call_;
  const Signature& signature_;
  LapackParams params_{};
  DimVector batch_;
  absl::flat_hash_map<char, int64_t> sizes_;
  int64_t workspace_bytes_ = 0;
};

}  // namespace

bool IsLapackTarget(absl::string_view target) { return FindSignature(target) != nullptr; }

absl::StatusOr<RoutinePlan> PlanLapack(const Instruction& call, const MachineModel& machine) {
  return Planner(call, *FindSignature(call.attrs<CustomCallAttrs>().target)).Plan(machine);
}

}  // namespace hlojit
