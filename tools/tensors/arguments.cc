#include "hlojit/tools/tensors/arguments.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

#include "hlojit/hlo/stablehlo/types.h"
#include "hlojit/hlo/status.h"
#include "hlojit/tools/tensors/fed_back.h"
#include "hlojit/tools/tensors/parameters.h"
#include "hlojit/tools/tensors/scalar_text.h"
#include "hlojit/tools/tensors/tensor_file.h"

namespace hlojit {
namespace {

struct Input {
  StoredTensor tensor;
  std::string source;        // The file, or the NAME=VALUE.
  bool is_assigned = false;  // By NAME=...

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
    return Bind(found->second, {std::move(tensor), input, /*is_assigned=*/true});
  }

  absl::StatusOr<BoundArguments> Finish() {
    BindFedBack();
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
    const bool has_results = std::ranges::any_of(tensors, IsResultName, &StoredTensor::name);
    std::erase_if(tensors, [&](const StoredTensor& tensor) {
      if (tensor.unreadable.empty() || index_.contains(tensor.name)) return false;
      unused_.push_back(
          absl::StrCat(Quoted(tensor.name), " in ", path, " (", tensor.unreadable, ")"));
      return true;
    });
    if (!by_name && has_results && AddResults(tensors, path)) return absl::OkStatus();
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
        HLOJIT_RETURN_IF_ERROR(Bind(found->second, std::move(input)));
      } else {
        unused_.push_back(input.Describe());
      }
    }
    return absl::OkStatus();
  }

  // What an earlier run has written. Returns false if none of it continues an argument.
  bool AddResults(const std::vector<StoredTensor>& tensors, const std::string& path) {
    const FedBack fed = FeedBack(tensors, arrays_);
    if (std::ranges::all_of(fed.positions, [](int position) { return position < 0; })) return false;
    if (!fed.guesses.empty()) {
      notes_.push_back(absl::StrCat("unless other inputs name these parameters, ", path, " gives ",
                                    Listed(fed.guesses)));
    }
    for (size_t i = 0; i < tensors.size(); ++i) {
      Input input = {tensors[i], path};
      if (fed.positions[i] < 0) {
        unused_.push_back(input.Describe());
      } else {
        fed_back_.emplace_back(fed.positions[i], std::move(input));
      }
    }
    return true;
  }

  void BindFedBack() {
    for (auto& [position, input] : fed_back_) {
      if (bound_[position]) {
        unused_.push_back(input.Describe());
      } else {
        bound_[position] = std::move(input);
      }
    }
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
    if (bound_[i] && bound_[i]->is_assigned == input.is_assigned) {
      return InvalidArgument(arrays_[i].Describe(), " is given twice: by ", bound_[i]->Describe(),
                             " and by ", input.Describe());
    }
    if (!bound_[i] || input.is_assigned) bound_[i] = std::move(input);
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
  std::vector<std::optional<Input>> bound_;  // As arrays_.
  std::vector<Input> positional_;
  std::vector<std::pair<int, Input>> fed_back_;  // Each with its position in arrays_.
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
