#include "export/ground.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace cairn {
namespace {

constexpr float kColumnM = 0.4F;
constexpr float kSteepest = 0.4F;  // Rise over run: 22 degrees.
constexpr float kPitM = 0.3F;
constexpr float kNone = 1e9F;

float Run(const Eigen::Vector3f& a, const Eigen::Vector3f& b) { return (a - b).head<2>().norm(); }

// The lowest point of each column of a grid, which has two empty columns all round.
class Lows {
 public:
  Lows(std::span<const Eigen::Vector3f> points, float range_m)
      : side_(static_cast<int>(2 * range_m / kColumnM) + 6),
        steps_{-side_ - 1, -side_ + 1, -side_, -1, 1, side_, side_ - 1, side_ + 1},
        lows_(static_cast<size_t>(side_) * side_, {0, 0, kNone}) {
    for (const Eigen::Vector3f& point : points) {
      if (point.z() < lows_[ColumnOf(point)].z()) lows_[ColumnOf(point)] = point;
    }
    DropPits();
  }

  int size() const { return static_cast<int>(lows_.size()); }
  bool Has(int column) const { return lows_[column].z() < kNone; }
  const Eigen::Vector3f& operator[](int column) const { return lows_[column]; }
  const std::array<int, 8>& steps() const { return steps_; }

  int ColumnOf(const Eigen::Vector3f& point) const {
    const Eigen::Array2i at =
        (point.head<2>().array() / kColumnM + static_cast<float>(side_) / 2).cast<int>();
    return at.x() + side_ * at.y();
  }

  // The highest that the ground can be in each column, for it to reach every low point.
  std::vector<float> Envelope() const {
    std::vector<float> highest(size());
    for (int column = 0; column < size(); ++column) highest[column] = lows_[column].z();
    const auto relax = [&](int column, int sign) {
      for (int i = 0; i < 4; ++i) {
        const float rise = kSteepest * kColumnM * (i < 2 ? 1.41F : 1);
        highest[column] = std::min(highest[column], highest[column + sign * steps_[i]] + rise);
      }
    };
    for (int column = side_ + 1; column < size(); ++column) relax(column, 1);
    for (int column = size() - side_ - 2; column >= 0; --column) relax(column, -1);
    return highest;
  }

 private:
  // A reflection puts a stray point under the ground.
  void DropPits() {
    for (int column = 0; column < size(); ++column) {
      if (!Has(column)) continue;
      const auto is_level = [&](int step) {
        return std::min(lows_[column + step].z(), lows_[column + 2 * step].z()) <
               lows_[column].z() + kPitM;
      };
      if (std::none_of(steps_.begin(), steps_.end(), is_level)) lows_[column].z() = kNone;
    }
  }

  int side_;
  std::array<int, 8> steps_;  // To the neighbours; the first four come earlier in memory.
  std::vector<Eigen::Vector3f> lows_;
};

}  // namespace

std::vector<float> HeightsAboveGround(std::span<const Eigen::Vector3f> points, float range_m) {
  const Lows lows(points, range_m);
  std::vector<float> ground = lows.Envelope();
  std::vector<float> slopes(lows.size(), 0);
  for (int column = 0; column < lows.size(); ++column) {
    if (!lows.Has(column)) continue;
    // The ground goes on from each side as it came, so a ramp stays ground and a kerb stands out.
    for (const int step : lows.steps()) {
      if (!lows.Has(column + step) || !lows.Has(column + 2 * step)) continue;
      const Eigen::Vector3f& near = lows[column + step];
      const Eigen::Vector3f& far = lows[column + 2 * step];
      const float slope =
          std::clamp((near.z() - far.z()) / std::max(Run(near, far), kColumnM / 2), 0.F, kSteepest);
      ground[column] = std::min(ground[column], near.z() + slope * Run(near, lows[column]));
      if (near.z() < lows[column].z()) slopes[column] = std::max(slopes[column], slope);
    }
  }
  std::vector<float> heights(points.size());
  for (size_t i = 0; i < points.size(); ++i) {
    const int column = lows.ColumnOf(points[i]);
    heights[i] = points[i].z() - ground[column] - slopes[column] * Run(points[i], lows[column]);
  }
  return heights;
}

}  // namespace cairn
