// Compiles HLO text for a test, and holds the result against the evaluator.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "hlojit/codegen/steps.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/passes/check.h"

namespace hlojit {

class CompiledModule {
 public:
  // The text may use the f32 reducers `add` and `max`.
  // With `vector_bytes`, loops are planned as for another processor, and LLVM makes do with this
  // one.
  explicit CompiledModule(absl::string_view text, int vector_bytes = 0)
      : module_(ParseModule(absl::StrCat(kReducers, text)).value()),
        executable_(Build(vector_bytes)) {}

  int CountInListings(absl::string_view word) const { return Count(listings_, word); }
  const Executable& executable() const { return executable_; }

  // Also expects the same bits on any number of threads.
  void ExpectEvaluatorsResults() const {
    const std::vector<Literal> arguments = MakeInputs(module_, 1, InputKind::kOrdinary);
    const std::vector<Literal> results = executable_.Run(arguments, {.threads = 1}).value();
    const Literal expected = Interpret(module_, arguments).value();
    const absl::Status same =
        CompareResults(module_, expected, Literal::FromLeaves(expected.shape(), results));
    EXPECT_TRUE(same.ok()) << same.message() << "\n" << plan_;
    for (int threads : {2, 7}) {
      EXPECT_TRUE(executable_.Run(arguments, {.threads = threads}).value() == results)
          << threads << " threads";
    }
  }

 private:
  static constexpr char kReducers[] = R"(
    add { x = f32[] parameter(0)  y = f32[] parameter(1)  z = add(x, y) }
    max { x = f32[] parameter(0)  y = f32[] parameter(1)  z = maximum(x, y) }
  )";

  Executable Build(int vector_bytes) {
    const CompileOptions options{.dump = [this](absl::string_view form, const std::string& text) {
      if (form == "plan") plan_ = text;
      if (form == "llvm") listings_ = text;
    }};
    CompileJob job = CheckInputs(module_, options).value();
    if (vector_bytes > 0) job.target.vector_bytes = vector_bytes;
    return Compile(job).value();
  }

  static int Count(absl::string_view text, absl::string_view word) {
    int count = 0;
    for (size_t at = text.find(word); at != text.npos; at = text.find(word, at + 1)) ++count;
    return count;
  }

  std::string plan_;
  std::string listings_;
  Module module_;
  Executable executable_;
};

}  // namespace hlojit
