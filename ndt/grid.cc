#include "ndt/grid.h"

#include <algorithm>
#include <bit>

namespace cairn {

NdtGrid::NdtGrid(float cell_m) : cell_m_(cell_m) { Clear(); }

void NdtGrid::Clear() {
  entries_.clear();
  blocks_.resize(1);
  blocks_.front().fill(kNone);
  block_of_.clear();
  last_key_ = kNoKey;
}

void NdtGrid::OpenBlock(VoxelKey key) {
  const auto [found, added] = block_of_.try_emplace(key, static_cast<int32_t>(blocks_.size()));
  if (added) blocks_.emplace_back().fill(kNone);
  last_key_ = key;
  last_block_ = found->second;
}

NdtGrid::Index NdtGrid::Nearest(const Eigen::Vector3f& point, Label label, Cursor& cursor) const {
  const Eigen::Vector3i low = VoxelOf(point.array() - cell_m_ / 2, 1 / cell_m_);
  std::array<Index, 8> chains{};
  uint32_t filled = 0;
  for (int corner = 0; corner < 8; ++corner) {
    chains[corner] = cursor.First(low + Eigen::Vector3i(corner & 1, corner >> 1 & 1, corner >> 2));
    filled |= (chains[corner] != kNone ? 1U : 0U) << corner;
  }
  // The bits of a distance order as it does, so one minimum finds both it and the cell.
  uint64_t least = UINT64_MAX;
  for (; filled != 0; filled &= filled - 1) {
    Index index = chains[std::countr_zero(filled)];
    do {
      const Entry& entry = entries_[index];
      const uint64_t key =
          uint64_t{std::bit_cast<uint32_t>((entry.shape.mean - point).squaredNorm())} << 32 | index;
      const int agrees = static_cast<int>(entry.label == label) |
                         static_cast<int>(entry.label == kAnyClass) |
                         static_cast<int>(label == kAnyClass);
      const uint64_t counts = agrees & static_cast<int>(entry.shape.count > 0);
      least = std::min(least, key | (counts - 1));
      index = entry.next;
    } while (index != kNone);
  }
  return static_cast<Index>(least);
}

}  // namespace cairn
