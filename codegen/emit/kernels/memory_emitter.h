// Loads and stores. The offset's lanes decide the kind: one element, a contiguous vector, a dense
// run that is shuffled, a tile that is transposed, or a gather.
#pragma once

#include <optional>

#include "hlojit/codegen/emit/kernels/index_emitter.h"

namespace hlojit {

struct Array {
  llvm::Value* base;
  llvm::Type* element;
  DimSpan dims;
  const Instruction* source = nullptr;  // Set for an array that nothing writes during the sweep.
};

class MemoryEmitter {
 public:
  // With `has_masks`, the processor loads and stores any choice of lanes at full speed.
  MemoryEmitter(Scopes& scopes, IndexEmitter& indices, IndexPool& pool, bool has_masks)
      : scopes_(scopes), indices_(indices), pool_(pool), has_masks_(has_masks) {}

  // The point may lie outside the array; memory outside it is never touched.
  Placed Load(const Array& array, Point point);
  // Loads in the innermost scope, after the stores emitted so far.
  llvm::Value* LoadCurrent(const Array& array, const Point& point);
  // Stores values[i] at points[i], in the innermost scope. No two lanes may have the same place.
  void Store(const Array& array, absl::Span<const Point> points, const Values& values);

  // The unrolled copy of a tile loop whose loads are being emitted.
  struct TileCopy {
    Index start;
    int64_t copy;
    int64_t copies;
  };
  void set_tile_copy(std::optional<TileCopy> tile) { tile_ = std::move(tile); }

 private:
  // A load's lanes are this column of squares with so many elements on a side.
  struct TilePlace {
    int64_t side;
    int64_t column;
  };

  llvm::Value* LoadAt(const Array& array, const Index& offset, int depth);
  llvm::Value* LoadDense(const Array& array, const Index& origin, DimSpan offsets, int depth);
  llvm::Value* LoadEachLane(const Array& array, const Index& origin, DimSpan offsets, int depth);
  llvm::Value* LoadRun(const Array& array, const Index& first, int64_t count, int depth);
  std::optional<TilePlace> PlaceInTile(const Array& array, const Index& offset) const;
  llvm::Value* LoadFromTile(const Array& array, const Index& offset, TilePlace place, int depth);
  bool NeedsMask(const Array& array, int64_t count) const;
  llvm::Value* Addresses(const Array& array, const Index& offset, int depth);
  bool StoreAsRun(const Array& array, absl::Span<const Index> offsets, const Values& values);

  Scopes& scopes_;
  IndexEmitter& indices_;
  IndexPool& pool_;
  const bool has_masks_;
  std::optional<TileCopy> tile_;
};

}  // namespace hlojit
