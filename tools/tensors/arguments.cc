#include "hlojit/tools/tensors/arguments.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "hlojit/hlo/module.h"
#include "hlojit/hlo/stablehlo/types.h"
#include "hlojit/hlo/status.h"
#include "hlojit/tools/tensors/fed_back.h"
#include "hlojit/tools/tensors/parameters.h"
#include "hlojit/tools/tensors/scalar_text.h"
#include "hlojit/tools/tensors/tensor_file.h"

namespace hlojit {
namespace {

// How an input has found its parameter, which decides between two that want the same: the later
// kind wins.
enum class Claim : uint8_t {
  kKey,
  kUpdate,  // By a key that is also a result's name, so that an earlier run may have written it.
  kAssignment,  // By NAME=...
};

struct Input {
  StoredTensor tensor;
  std::string source;  // The file, or the NAME=VALUE.
  Claim claim = Claim::kKey;

  std::string Describe() const {
    return tensor.name.empty() ? source : absl::StrCat(Quoted(tensor.name), " in ", source);
  }
};

bool Exists(const std::string& path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

// Keys such as arr_0, arr_1, ... state an order. If they are such, sorts by it and returns true.
bool SortIfNumbered(std::vector<StoredTensor>& tensors) {
  for (const StoredTensor& tensor : tensors) {
    if (WithoutNumber(tensor.name) != WithoutNumber(tensors[0].name)) return false;
  }
  std::ranges::sort(tensors, {}, [](const StoredTensor& tensor) {
    return std::pair<size_t, absl::string_view>(tensor.name.size(), tensor.name);
  });
  return true;
}

class Binder {
 public:
  Binder(const Computation& computation, Shard shard)
      : computation_(computation),
        shard_(shard),
        arrays_(ParameterArrays(computation)),
        index_(IndexByName(arrays_)),
        result_names_(computation.parent().config().result_names.begin(),
                      computation.parent().config().result_names.end()),
        bound_(arrays_.size()) {}

  absl::Status Add(const std::string& input) {
    const size_t equals = input.find('=');
    const auto found = index_.find(input.substr(0, equals));
    // A path may hold "=" too, and a variable's name "/".
    if (equals == std::string::npos || (found == index_.end() && input.find('/') < equals) ||
        Exists(input)) {
      return AddFile(input);
    }
    if (found == index_.end()) {
      return InvalidArgument("no parameter is named ", Quoted(input.substr(0, equals)),
                             ParametersNote(arrays_));
    }
    HLOJIT_ASSIGN_OR_RETURN(StoredTensor tensor,
                            ReadValue(arrays_[found->second], input.substr(equals + 1)));
    return Bind(found->second, {std::move(tensor), input, Claim::kAssignment});
  }

  absl::StatusOr<BoundArguments> Finish() {
    for (const auto& [path, tensors] : results_) HLOJIT_RETURN_IF_ERROR(BindResults(path, tensors));
    HLOJIT_RETURN_IF_ERROR(BindPositional());
    std::vector<Literal> values;
    for (size_t i = 0; i < arrays_.size(); ++i) {
      absl::StatusOr<Literal> value = InterpretAs(bound_[i]->tensor, arrays_[i].shape);
      if (!value.ok()) return Mismatch(arrays_[i], bound_[i]->Describe(), value.status());
      values.push_back(*std::move(value));
    }
    if (!unused_.empty()) notes_.push_back(UnusedNote());
    return BoundArguments{Unflatten(values), std::move(notes_)};
  }

 private:
  absl::Status AddFile(const std::string& path) {
    HLOJIT_ASSIGN_OR_RETURN(std::vector<StoredTensor> tensors, ReadTensorFile(path, shard_));
    const bool by_name = std::ranges::any_of(
        tensors, [&](const StoredTensor& tensor) { return index_.contains(tensor.name); });
    std::erase_if(tensors, [&](const StoredTensor& tensor) {
      if (tensor.unreadable.empty() || index_.contains(tensor.name)) return false;
      unused_.push_back(
          absl::StrCat(Quoted(tensor.name), " in ", path, " (", tensor.unreadable, ")"));
      return true;
    });
    if (!by_name && !tensors.empty() &&
        std::ranges::all_of(tensors, IsResultName, &StoredTensor::name)) {
      results_.emplace_back(path, std::move(tensors));
      return absl::OkStatus();
    }
    if (!by_name && !SortIfNumbered(tensors)) {
      std::vector<std::string> names;
      for (const StoredTensor& tensor : tensors) names.push_back(Quoted(tensor.name));
      notes_.push_back(absl::StrCat("no key of ", path, " names a parameter, so its tensors are ",
                                    "taken in the order stored: ", Listed(names)));
    }
    for (StoredTensor& tensor : tensors) {
      Input input = {std::move(tensor), path};
      if (!by_name) {
        positional_.push_back(std::move(input));
      } else if (const auto found = index_.find(input.tensor.name); found != index_.end()) {
        if (result_names_.contains(input.tensor.name)) input.claim = Claim::kUpdate;
        HLOJIT_RETURN_IF_ERROR(Bind(found->second, std::move(input)));
      } else {
        unused_.push_back(input.Describe());
      }
    }
    return absl::OkStatus();
  }

  // What an earlier run has written takes the parameters that no input has named.
  absl::Status BindResults(const std::string& path, const std::vector<StoredTensor>& tensors) {
    std::vector<bool> is_free;
    for (const std::optional<Input>& input : bound_) is_free.push_back(!input);
    const FedBack fed = FeedBack(tensors, arrays_, std::move(is_free));
    if (std::ranges::max(fed.positions) < 0) {
      return InvalidArgument(
          "no result in ", path, " is clearly meant for a parameter that is still free",
          "\nnote: have the function return a dict, with its arguments' names as keys",
          ParametersNote(arrays_));
    }
    if (!fed.guesses.empty()) notes_.push_back(absl::StrCat(path, " gives ", Listed(fed.guesses)));
    for (size_t i = 0; i < tensors.size(); ++i) {
      Input input = {tensors[i], path};
      if (fed.positions[i] < 0) {
        unused_.push_back(input.Describe());
      } else {
        bound_[fed.positions[i]] = std::move(input);
      }
    }
    return absl::OkStatus();
  }

  // The right side of NAME=VALUE or NAME=FILE.
  absl::StatusOr<StoredTensor> ReadValue(const ParameterArray& array,
                                         const std::string& text) const {
    absl::StatusOr<Literal> scalar = ParseScalar(text, array.shape.type());
    if (scalar.ok()) return StoredTensor{.value = *std::move(scalar)};
    if (!HasTensorExtension(text) && !Exists(text)) {
      return Mismatch(array, "the value", scalar.status());
    }
    HLOJIT_ASSIGN_OR_RETURN(std::vector<StoredTensor> tensors, ReadTensorFile(text, shard_));
    if (tensors.size() > 1) {
      std::erase_if(tensors, [](const StoredTensor& tensor) { return !tensor.unreadable.empty(); });
    }
    if (tensors.size() == 1) return std::move(tensors[0]);
    return Mismatch(array, text, InvalidArgument(tensors.size(), " arrays"));
  }

  absl::Status Bind(int i, Input input) {
    if (bound_[i] && bound_[i]->claim == input.claim && input.claim != Claim::kUpdate) {
      return InvalidArgument(arrays_[i].Describe(), " is given twice: by ", bound_[i]->Describe(),
                             " and by ", input.Describe());
    }
    if (!bound_[i] || bound_[i]->claim <= input.claim) bound_[i] = std::move(input);
    return absl::OkStatus();
  }

  absl::Status BindPositional() {
    const size_t given =
        positional_.size() + std::ranges::count(bound_, true, &std::optional<Input>::has_value);
    const std::string counts = absl::StrCat("expected ", arrays_.size(), ", found ", given);
    auto next = positional_.begin();
    for (size_t i = 0; i < arrays_.size(); ++i) {
      if (bound_[i]) continue;
      if (given < arrays_.size() && IsDropped(arrays_[i])) {
        bound_[i] = Input{{.value = Literal(stablehlo::AtItsSmallest(arrays_[i].shape))}};
        continue;
      }
      if (next == positional_.end()) {
        return arrays_[i].parameter->Locate(
            InvalidArgument("too few inputs: ", counts, "; there is none for ",
                            arrays_[i].Describe(), ", which is ", arrays_[i].shape.ToString(),
                            unused_.empty() ? "" : "\nnote: " + UnusedNote()));
      }
      bound_[i] = std::move(*next++);
    }
    if (next == positional_.end()) return absl::OkStatus();
    return InvalidArgument("too many inputs: ", counts, "; no parameter is left for ",
                           next->Describe(), ParametersNote(arrays_));
  }

  static absl::Status Mismatch(const ParameterArray& array, absl::string_view source,
                               const absl::Status& found) {
    return array.parameter->Locate(InvalidArgument(array.Describe(), " is ", array.shape.ToString(),
                                                   ", but ", source, " is ", found.message()));
  }

  std::vector<Literal> Unflatten(const std::vector<Literal>& values) const {
    std::vector<Literal> arguments;
    auto next = values.begin();
    for (const Instruction* parameter : computation_.parameters()) {
      std::vector<Literal> leaves;
      for (const Shape& leaf : parameter->shape().Leaves()) {
        leaves.push_back(leaf.is_token() ? Literal(leaf) : *next++);
      }
      arguments.push_back(Literal::FromLeaves(parameter->shape(), leaves));
    }
    return arguments;
  }

  std::string UnusedNote() const { return "these tensors name no parameter: " + Listed(unused_); }

  const Computation& computation_;
  const Shard shard_;
  const std::vector<ParameterArray> arrays_;
  const absl::flat_hash_map<std::string, int> index_;
  const absl::flat_hash_set<std::string> result_names_;
  std::vector<std::optional<Input>> bound_;  // As arrays_.
  std::vector<Input> positional_;
  std::vector<std::pair<std::string, std::vector<StoredTensor>>> results_;  // By file.
  std::vector<std::string> unused_;
  std::vector<std::string> notes_;
};

}  // namespace

absl::StatusOr<BoundArguments> BindArguments(const Computation& computation,
                                             absl::Span<const std::string> inputs, Shard shard) {
  Binder binder(computation, shard);
  for (const std::string& input : inputs) HLOJIT_RETURN_IF_ERROR(binder.Add(input));
  return binder.Finish();
}

}  // namespace hlojit
