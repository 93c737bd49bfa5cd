#include "ndt/voxel_cloud.h"

#include <fmt/format.h>
#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "cairn/error.h"

namespace cairn {
namespace {

constexpr int kAxisSize = 1 << VoxelCloud::kAxisBits;

// Bit i of the index goes to bit 3i.
constexpr auto kSpread = [] {
  std::array<uint64_t, kAxisSize> table{};
  for (size_t i = 1; i < table.size(); ++i) table[i] = table[i / 2] << 3 | (i & 1);
  return table;
}();

void CheckSizes(const Scan& scan) {
  if (scan.points.size() > kMaxPointsPerScan) {
    throw Error(fmt::format("the scan has {} points; the limit is {}", scan.points.size(),
                            kMaxPointsPerScan));
  }
  const auto check = [&](size_t size, const char* name) {
    if (size != 0 && size != scan.points.size()) {
      throw Error(fmt::format("the scan has {} {} for {} points", size, name, scan.points.size()));
    }
  };
  check(scan.intensities.size(), "intensities");
  check(scan.point_times_s.size(), "point times");
  check(scan.labels.size(), "labels");
}

}  // namespace

// Runs are short and uneven, so a branch for each key would often be mispredicted.
void FindRuns(std::span<const uint64_t> keys, int shift, std::vector<int32_t>& first) {
  first.resize(keys.size() + 1);
  int32_t* next = first.data();
  if (!keys.empty()) *next++ = 0;
  for (size_t start = 1; start < keys.size(); start += 64) {
    uint64_t starts = 0;
    for (size_t i = std::min(start + 64, keys.size()); i-- > start;) {
      starts = 2 * starts + ((keys[i] ^ keys[i - 1]) >> shift != 0 ? 1 : 0);
    }
    for (; starts != 0; starts &= starts - 1)
      *next++ = static_cast<int32_t>(start) + std::countr_zero(starts);
  }
  *next++ = static_cast<int32_t>(keys.size());
  first.resize(next - first.data());
}

uint64_t MortonKey(const Eigen::Vector3i& index) {
  return kSpread[index.x()] | kSpread[index.y()] << 1 | kSpread[index.z()] << 2;
}

Eigen::Vector3i MortonIndex(uint64_t key) {
  // Each step closes the gaps between pairs of runs of bits.
  const auto gather = [](uint64_t bits) {
    bits &= 0x249249249249;
    bits = (bits | bits >> 2) & 0x0C30C30C30C3;
    bits = (bits | bits >> 4) & 0x00F00F00F00F;
    bits = (bits | bits >> 8) & 0x0000FF0000FF;
    return static_cast<int>((bits | bits >> 16) & 0xFFFF);
  };
  return {gather(key), gather(key >> 1), gather(key >> 2)};
}

void VoxelCloud::Assign(const Scan& scan, float min_range_m, float max_range_m,
                        size_t most_voxels) {
  CheckSizes(scan);
  max_range_m = std::min(max_range_m, kMaxRangeM);
  sorted_.resize(scan.points.size());
  size_t valid = 0;
  for (size_t i = 0; i < scan.points.size(); ++i) {
    const Eigen::Vector3f& point = scan.points[i];
    const float range2 = point.squaredNorm();
    // False for NaN, and for zero whatever the minimum.
    if (range2 > min_range_m * min_range_m && range2 <= max_range_m * max_range_m) {
      const Eigen::Array3f index = point.array() * (1 / kVoxelM) + kAxisSize * 0.5F;
      sorted_[valid++] = MortonKey(index.cast<int>()) << kIndexBits | i;
    }
  }
  hwy::Sorter()(sorted_.data(), valid, hwy::SortAscending());

  FindRuns(std::span(sorted_).first(valid), kIndexBits, first_);
  if (const size_t all = first_.size() - 1; all > most_voxels) {
    valid = 0;
    for (size_t i = 0; i < most_voxels; ++i) {
      const size_t voxel = i * all / most_voxels;
      for (int32_t at = first_[voxel]; at < first_[voxel + 1]; ++at) sorted_[valid++] = sorted_[at];
    }
    FindRuns(std::span(sorted_).first(valid), kIndexBits, first_);
  }
  const size_t voxels = first_.size() - 1;
  keys.resize(voxels);
  shapes.resize(voxels);
  intensities.resize(voxels);
  labels.assign(voxels, kAnyClass);
  votes.assign(voxels, {});
  const bool has_intensity = !scan.intensities.empty();
  for (size_t voxel = 0; voxel < voxels; ++voxel) {
    const uint64_t head = sorted_[first_[voxel]];
    Moments moments(scan.points[head & kIndexMask]);
    float intensity = 0;
    ForEachPoint(voxel, [&](size_t i) {
      moments.Add(scan.points[i]);
      if (has_intensity) intensity += scan.intensities[i];
    });
    keys[voxel] = head >> kIndexBits;
    moments.WriteTo(shapes[voxel]);
    intensities[voxel] =
        std::isfinite(intensity) ? std::max(intensity / shapes[voxel].count, 0.F) : 0;
  }
}

}  // namespace cairn
