#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>
#include <utility>

#include "hlojit/hlo/shape.h"

namespace hlojit::fuzz {

// Seeded choices. The engine's output is standard, unlike that of the library's distributions.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  int64_t Below(int64_t limit) { return static_cast<int64_t>(engine_() % limit); }
  int64_t Between(int64_t least, int64_t most) { return least + Below(most - least + 1); }
  bool OneIn(int64_t n) { return Below(n) == 0; }

  auto From(const auto& choices) { return std::data(choices)[Below(std::ssize(choices))]; }
  template <typename T>
  T Of(std::initializer_list<T> choices) {
    return From(choices);
  }

  // `count` distinct numbers below `limit`, in any order.
  DimVector Distinct(int64_t count, int64_t limit) {
    DimVector all = Sequence(limit);
    for (int64_t i = 0; i < count; ++i) std::swap(all[i], all[Between(i, limit - 1)]);
    all.resize(count);
    return all;
  }
  DimVector Permutation(int64_t count) { return Distinct(count, count); }
  // The same, ascending.
  DimVector Ascending(int64_t count, int64_t limit) {
    return OtherDims(limit, Distinct(limit - count, limit));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace hlojit::fuzz
