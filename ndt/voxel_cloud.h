#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cairn/scan.h"
#include "ndt/cell.h"

namespace cairn {

// With fewer, a scan cannot be registered.
inline constexpr size_t kLeastUsableVoxels = 30;

// A scan thinned to small voxels: the one pass over the raw points, which the network, the grids
// and the map all share.
//
// Voxels are in Morton order. Dropping the low three bits of a key gives the voxel of twice the
// size, so every coarser voxel is a contiguous run and no stage needs a search to find it.
class VoxelCloud {
 public:
  static constexpr float kVoxelM = 0.2F;
  static constexpr int kAxisBits = 14;
  static constexpr float kMaxRangeM = 1000;

  // Replaces the content, reusing memory. Drops invalid points and those out of range.
  // Labels start as kAnyClass. Throws if the scan's lists differ in length or are too long.
  // Of more than `most_voxels`, it keeps an even sample.
  void Assign(const Scan& scan, float min_range_m = 0, float max_range_m = kMaxRangeM,
              size_t most_voxels = kMaxPointsPerScan);

  size_t size() const { return keys.size(); }

  // Calls `visit` with the index in the scan of each point of a voxel.
  template <class Visitor>
  void ForEachPoint(size_t voxel, Visitor&& visit) const {
    for (int32_t i = first_[voxel]; i < first_[voxel + 1]; ++i) visit(sorted_[i] & kIndexMask);
  }

  std::vector<uint64_t> keys;
  std::vector<Distribution> shapes;
  std::vector<float> intensities;  // Means; zero if the scan has none.
  std::vector<Label> labels;
  std::vector<ClassVote> votes;  // Without evidence, unless the network has given them.

 private:
  static constexpr int kIndexBits = 64 - 3 * kAxisBits;
  static constexpr uint64_t kIndexMask = (uint64_t{1} << kIndexBits) - 1;
  static_assert(kMaxPointsPerScan <= kIndexMask + 1);

  std::vector<uint64_t> sorted_;  // Per point: its voxel's key, then its index.
  std::vector<int32_t> first_;    // Per voxel: where its points start in `sorted_`.
};

// Where each run of keys that agree above their lowest `shift` bits starts, and then the end.
void FindRuns(std::span<const uint64_t> keys, int shift, std::vector<int32_t>& first);

// The bits of x, y and z interleaved, x lowest. Each must lie in [0, 2^kAxisBits).
uint64_t MortonKey(const Eigen::Vector3i& index);
Eigen::Vector3i MortonIndex(uint64_t key);

}  // namespace cairn
