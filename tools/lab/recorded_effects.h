#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "hlojit/runtime/host_calls.h"

namespace hlojit {

// The lab runs a module many times, but its side effects, such as printing or reading the next
// batch, are to happen once. So the first run records what those host calls give, and the others
// get that again in the same order, and then zeros.
class RecordedEffects {
 public:
  RecordedEffects(const Module& module, CustomCalls calls);
  RecordedEffects(const RecordedEffects&) = delete;
  RecordedEffects& operator=(const RecordedEffects&) = delete;

  // These point to this object.
  const CustomCalls& calls() const { return calls_; }
  // Call it after each run.
  void Rewind();

 private:
  struct Tape {
    std::vector<std::string> arrays;
    size_t next = 0;
  };

  CustomCalls calls_;
  std::map<std::string, Tape> tapes_;
  bool is_recording_ = true;
};

}  // namespace hlojit
