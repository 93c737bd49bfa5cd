#include "ndt/grid.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace cairn {

NdtGrid::NdtGrid(float cell_m) : cell_m_(cell_m) { Clear(); }

void NdtGrid::Entry::SetView(const Eigen::Vector3f& to_sensor) {
  Eigen::Vector<int8_t, 3>::Map(view.data()) = (127 * to_sensor.normalized()).cast<int8_t>();
}

// A thin cell's information turns any direction into its normal on that side.
bool NdtGrid::Entry::FacesAwayFrom(const Eigen::Vector3f& sensor) const {
  constexpr float kNoiseM = 0.01F;
  constexpr float kThinM = 0.03F;
  if (shape.count < 4) return false;
  const Eigen::Matrix3f information =
      Unpack(shape.Covariance() + Ball(kNoiseM * kNoiseM)).inverse();
  if (information.trace() * kThinM * kThinM < 1) return false;
  const Eigen::Vector3f then =
      information * Eigen::Vector<int8_t, 3>::Map(view.data()).cast<float>();
  const Eigen::Vector3f now = information * (sensor - shape.mean);
  return then.dot(now) < -then.norm() * now.norm() / 2;
}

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

std::array<NdtGrid::Index, 8> NdtGrid::Cursor::FirstOfCube(const Eigen::Vector3i& low) {
  if ((low.x() & 7) < 7 && (low.y() & 7) < 7 && (low.z() & 7) < 7) {
    const Index* at = &BlockOf(low)[Slot(low)];
    return {at[0], at[1], at[8], at[9], at[64], at[65], at[72], at[73]};
  }
  // The axis along which the cube leaves its block changes slowest, so each block is found once.
  const int slowest = (low.x() & 7) == 7 ? 0 : (low.y() & 7) == 7 ? 1 : 2;
  std::array<Index, 8> chains{};
  for (int corner = 0; corner < 8; ++corner) {
    const int bits = (corner << (slowest + 1) | corner >> (2 - slowest)) & 7;
    chains[corner] =
        First({low.x() + (bits & 1), low.y() + (bits >> 1 & 1), low.z() + (bits >> 2)});
  }
  return chains;
}

NdtGrid::Match NdtGrid::NearestIn(const std::array<Index, 8>& chains, const Eigen::Vector3f& point,
                                  Label label) const {
  // All chains in one queue, so that the only branch is the loop's own.
  std::array<Index, 16> queue{};
  size_t end = 0;
  for (const Index first : chains) {
    queue[end] = first;
    end += first != kNone ? 1 : 0;
  }
  // The bits of a distance order as it does, so one minimum finds both it and the cell.
  uint64_t least = UINT64_MAX;
  uint64_t second = UINT64_MAX;
  for (size_t i = 0; i < end; ++i) {
    const Index index = queue[i % queue.size()];
    const Entry& entry = entries_[index];
    const int agrees = static_cast<int>(entry.label == label) |
                       static_cast<int>(entry.label == kAnyClass) |
                       static_cast<int>(label == kAnyClass);
    const uint64_t counts = agrees & static_cast<int>(entry.shape.count > 0);
    const uint64_t key =
        uint64_t{std::bit_cast<uint32_t>((entry.shape.mean - point).squaredNorm())} << 32 | index |
        (counts - 1);
    second = std::min(second, std::max(least, key));
    least = std::min(least, key);
    queue[end % queue.size()] = entry.next;
    end += entry.next != kNone ? 1 : 0;
  }
  const auto distance_m = [](uint64_t key) {
    return std::sqrt(std::bit_cast<float>(static_cast<uint32_t>(key >> 32)));
  };
  constexpr float kRoundingM = 1e-4F;
  return {
      point,
      second == UINT64_MAX ? cell_m_ : (distance_m(second) - distance_m(least)) / 2 - kRoundingM,
      static_cast<Index>(least)};
}

NdtGrid::Index NdtGrid::Nearest(const Eigen::Vector3f& point, Label label, Cursor& cursor) const {
  return NearestIn(cursor.FirstOfCube(CubeAround(point)), point, label).index;
}

// The cells of a batch are fetched from memory while its other cubes are looked up.
void NdtGrid::MatchAll(std::span<const Eigen::Vector3f> points, std::span<const Cell> cells,
                       std::span<Match> matches) const {
  constexpr size_t kBatch = 32;
  Cursor cursor(*this);
  std::array<std::pair<size_t, std::array<Index, 8>>, kBatch> batch;
  for (size_t next = 0; next < points.size();) {
    size_t size = 0;
    for (; next < points.size() && size < kBatch; ++next) {
      const Eigen::Vector3i low = CubeAround(points[next]);
      const Match& last = matches[next];
      if (last.margin_m > 0 &&
          (points[next] - last.point).squaredNorm() < last.margin_m * last.margin_m &&
          low == CubeAround(last.point)) {
        continue;
      }
      batch[size] = {next, cursor.FirstOfCube(low)};
      for (const Index first : batch[size++].second)
        __builtin_prefetch(entries_.data() + std::max(first, 0));
    }
    for (const auto& [i, chains] : std::span(batch).first(size))
      matches[i] = NearestIn(chains, points[i], cells[i].label);
  }
}

}  // namespace cairn
