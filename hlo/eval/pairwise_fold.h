#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace hlojit::eval {

// Folds terms in order, in such a way that a term passes through only a few dozen joins however
// many there are. Terms are chained in short blocks, and two neighbouring groups of as many blocks
// are joined as soon as both are whole, like the carries of a binary counter.
//
// `join(earlier, later)` gives the total of two neighbouring groups.
template <typename T, typename Join>
class PairwiseFold {
 public:
  static constexpr int64_t kBlock = 32;

  // With a `block` of INT64_MAX, this is a plain fold from the left.
  PairwiseFold(T initial, Join join, int64_t block = kBlock)
      : open_(std::move(initial)), join_(std::move(join)), block_(block), room_(block) {}

  void Add(const T& term) {
    if (room_-- > 0) {
      open_ = join_(open_, term);
      return;
    }
    for (int64_t blocks = ++closed_blocks_; blocks % 2 == 0; blocks /= 2) {
      open_ = join_(groups_.back(), open_);
      groups_.pop_back();
    }
    groups_.push_back(std::exchange(open_, term));
    room_ = block_ - 1;
  }

  T Total() const {
    T total = open_;
    for (size_t i = groups_.size(); i-- > 0;) total = join_(groups_[i], total);
    return total;
  }

 private:
  std::vector<T> groups_;  // Of whole blocks, from the earliest and largest.
  T open_;
  Join join_;
  int64_t block_;
  int64_t room_;  // In the open block.
  int64_t closed_blocks_ = 0;
};

}  // namespace hlojit::eval
