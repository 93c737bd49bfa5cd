#include "ndt/grid.h"

#include <limits>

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
  // The chains are walked side by side, as one queue, which spares the branch predictor.
  std::array<Index, 16> queue;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  size_t tail = 0;
  for (int corner = 0; corner < 8; ++corner) {
    queue[tail] = cursor.First(low + Eigen::Vector3i(corner & 1, corner >> 1 & 1, corner >> 2));
    tail += queue[tail] != kNone ? 1 : 0;
  }
  Index nearest = kNone;
  float least = std::numeric_limits<float>::max();
  for (size_t head = 0; head != tail; ++head) {
    const Index index = queue[head % queue.size()];
    const Entry& entry = entries_[index];
    queue[tail % queue.size()] = entry.next;
    tail += entry.next != kNone ? 1 : 0;
    const float distance2 = (entry.shape.mean - point).squaredNorm();
    const int agrees = static_cast<int>(entry.label == label) |
                       static_cast<int>(entry.label == kAnyClass) |
                       static_cast<int>(label == kAnyClass);
    const int better =
        agrees & static_cast<int>(entry.shape.count > 0) & static_cast<int>(distance2 < least);
    nearest = better != 0 ? index : nearest;
    least = better != 0 ? distance2 : least;
  }
  return nearest;
}

}  // namespace cairn
