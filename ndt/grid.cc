#include "ndt/grid.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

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
  const Eigen::Matrix3f information = InformationOf(shape, kNoiseM);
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
  blocks_from_.clear();
  last_key_ = kNoKey;
}

void NdtGrid::OpenBlock(const Eigen::Vector3i& voxel) {
  last_key_ = BlockKey(voxel);
  last_block_ = blocks_from_[last_key_][0];
  if (last_block_ != 0) return;
  last_block_ = static_cast<Index>(blocks_.size());
  blocks_.emplace_back().fill(kNone);
  for (int corner = 0; corner < 8; ++corner) {
    const Eigen::Vector3i below(corner & 1, corner >> 1 & 1, corner >> 2);
    blocks_from_[BlockKey(voxel - 8 * below)][corner] = last_block_;
  }
}

NdtGrid::Cube NdtGrid::Cursor::FirstOfCube(const Eigen::Vector3i& low) {
  const Cube& blocks = BlocksFrom(low);
  const int low_slot = SlotInBlock(low);
  const int high_slot = SlotInBlock(low + Eigen::Vector3i::Ones());
  // A bit for each axis along which the cube leaves its block.
  const int leaves =
      ((low.x() & 7) + 1) >> 3 | ((low.y() & 7) + 1) >> 3 << 1 | ((low.z() & 7) + 1) >> 3 << 2;
  Cube chains;
#pragma GCC unroll 8
  for (int corner = 0; corner < 8; ++corner) {
    const int high = SlotInBlock(7 * Eigen::Vector3i(corner & 1, corner >> 1 & 1, corner >> 2));
    chains[corner] =
        grid_.blocks_[blocks[corner & leaves]][(high_slot & high) | (low_slot & ~high)];
  }
  return chains;
}

// Finds the nearest cells of several points at once. All their chains advance by a link in turn, so
// no branch hangs on one point, and a cell comes from memory while others are compared.
class NdtGrid::Queries {
 public:
  static constexpr size_t kMost = 32;

  explicit Queries(const NdtGrid& grid) : grid_(grid) {}

  size_t size() const { return size_; }

  // Solve writes the rest of `match`.
  void Add(const Cube& chains, Label label, Match& match) {
    const Eigen::Vector3f& point = match.point;
    queries_[size_] = {chains, point.x(), point.y(), point.z(), label, kNoCell, kNoCell, &match};
    ++size_;
  }

  void Solve() {
    size_t count = 0;
    for (int corner = 0; corner < 8; ++corner) {
      for (uint32_t query = 0; query < size_; ++query)
        count += Put({query, queries_[query].chains[corner]}, count);
    }
    while (count > 0) {
      const std::span<const Link> links(links_.data(), std::exchange(count, 0));
      for (const Link link : links) count += Put({link.query, Compare(link)}, count);
    }
    for (const Query& query : std::span(queries_).first(std::exchange(size_, 0))) {
      constexpr float kRoundingM = 1e-4F;
      query.match->index = static_cast<Index>(query.least);
      query.match->margin_m =
          query.second == kNoCell
              ? grid_.cell_m_
              : (DistanceOf(query.second) - DistanceOf(query.least)) / 2 - kRoundingM;
    }
  }

 private:
  // A squared distance's bits, and then a cell's index. So a minimum finds both.
  using Rank = uint64_t;
  static constexpr Rank kNoCell = UINT64_MAX;

  struct Query {
    Cube chains;
    float x, y, z;
    Label label;
    Rank least;
    Rank second;
    Match* match;
  };

  struct Link {
    uint32_t query;
    Index index;
  };

  static float DistanceOf(Rank rank) {
    return std::sqrt(std::bit_cast<float>(static_cast<uint32_t>(rank >> 32)));
  }

  // Returns 1 if it is to stay there.
  size_t Put(Link link, size_t at) {
    links_[at] = link;
    __builtin_prefetch(grid_.entries_.data() + std::max(link.index, 0));
    return link.index != kNone ? 1 : 0;
  }

  // Returns the next cell of the chain.
  Index Compare(Link link) {
    const Entry& entry = grid_.entries_[link.index];
    Query& query = queries_[link.query];
    const float x = entry.shape.mean.x() - query.x;
    const float y = entry.shape.mean.y() - query.y;
    const float z = entry.shape.mean.z() - query.z;
    const int agrees = static_cast<int>(entry.label == query.label) |
                       static_cast<int>(entry.label == kAnyClass) |
                       static_cast<int>(query.label == kAnyClass);
    const Rank counts = agrees & static_cast<int>(entry.shape.count > 0);
    const Rank rank =
        Rank{std::bit_cast<uint32_t>(x * x + (y * y + z * z))} << 32 | link.index | (counts - 1);
    const Rank least = query.least;
    query.second = std::min(query.second, std::max(least, rank));
    query.least = std::min(least, rank);
    return entry.next;
  }

  const NdtGrid& grid_;
  size_t size_ = 0;
  std::array<Query, kMost> queries_;
  std::array<Link, 8 * kMost> links_;
};

NdtGrid::Index NdtGrid::Nearest(const Eigen::Vector3f& point, Label label, Cursor& cursor) const {
  Match match{point};
  Queries queries(*this);
  queries.Add(cursor.FirstOfCube(CubeAround(point)), label, match);
  queries.Solve();
  return match.index;
}

[[gnu::flatten]] void NdtGrid::MatchAll(std::span<const Eigen::Vector3f> points,
                                        std::span<const Cell> cells,
                                        std::span<Match> matches) const {
  Cursor cursor(*this);
  Queries queries(*this);
  for (size_t i = 0; i < points.size(); ++i) {
    const Eigen::Vector3i low = CubeAround(points[i]);
    Match& match = matches[i];
    if (match.margin_m > 0 &&
        (points[i] - match.point).squaredNorm() < match.margin_m * match.margin_m &&
        low == CubeAround(match.point)) {
      continue;
    }
    match.point = points[i];
    queries.Add(cursor.FirstOfCube(low), cells[i].label, match);
    if (queries.size() == Queries::kMost) queries.Solve();
  }
  queries.Solve();
}

}  // namespace cairn
