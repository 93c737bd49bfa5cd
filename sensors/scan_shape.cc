#include "sensors/scan_shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "cairn/options.h"
#include "sensors/sweep.h"

namespace cairn {
namespace {

// Whether values lie evenly over one turn, which starts at zero or has it in the middle.
bool IsAzimuth(const std::vector<float>& values, float turn) {
  const auto [least, most] = std::ranges::minmax(values);
  const float start = least < 0 ? -turn / 2 : 0;
  if (least < start - 0.001F * turn || most > start + 1.001F * turn || most - least < 0.97F * turn)
    return false;
  std::array<size_t, 8> sectors{};
  for (const float value : values)
    ++sectors[static_cast<size_t>(7.999F * (value - least) / (most - least))];
  return 2 * std::ranges::min(sectors) > std::ranges::max(sectors);
}

// From the horizon, or from the zenith.
bool IsElevation(const std::vector<float>& values, float turn) {
  const auto [least, most] = std::ranges::minmax(values);
  return least >= 0 ? most <= turn / 2 : std::max(-least, most) <= turn / 4;
}

// Whether they are positive and spread as ranges are, and not as the distance of one wall.
bool IsRange(const std::vector<float>& values) {
  const auto [least, most] = std::ranges::minmax(values);
  return least >= 0 && most > 3 * least;
}

// In any order, and in radians or degrees.
bool AreSpherical(std::span<const std::vector<float>> axes) {
  std::array<int, 3> order = {0, 1, 2};
  do {
    for (const float turn : {2 * std::numbers::pi_v<float>, 360.F}) {
      if (IsAzimuth(axes[order[0]], turn) && IsElevation(axes[order[1]], turn) &&
          IsRange(axes[order[2]]))
        return true;
    }
  } while (std::ranges::next_permutation(order).found);
  return false;
}

}  // namespace

ScanShape::ScanShape(std::span<const Eigen::Vector3f> points) : points_(points.size()) {
  constexpr size_t kSamples = 1024;
  constexpr size_t kLeastSamples = 30;
  // Steps of the golden ratio fall in with no pattern of beams.
  const size_t samples = std::min(kSamples, points.size());
  if (samples == 0) return;
  weight_ = static_cast<float>(points.size()) / static_cast<float>(samples);
  std::array<std::vector<float>, 4> values;  // x, y, z and the range.
  for (size_t i = 0; i < samples; ++i) {
    const double turns = static_cast<double>(i) * std::numbers::phi;
    const double place = (turns - std::floor(turns)) * static_cast<double>(points.size());
    const Eigen::Vector3f& point = points[samples < kSamples ? i : static_cast<size_t>(place)];
    const float range_m = point.norm();
    if (!std::isnormal(range_m)) continue;
    for (int axis = 0; axis < 3; ++axis) values[axis].push_back(point[axis]);
    values[3].push_back(range_m);
    const auto bin = [](float share, int bins) {
      return std::clamp(static_cast<int>(share * static_cast<float>(bins)), 0, bins - 1);
    };
    returns_[bin(AzimuthPhase(point) + 0.5F, kAzimuths) * kElevations +
             bin((point.z() / range_m + 1) / 2, kElevations)] += weight_;
  }
  is_known_ = values[3].size() >= kLeastSamples;
  if (!is_known_) return;
  const auto quartile = [](std::vector<float>& all, int which) {
    const auto at = all.begin() + std::ssize(all) * which / 4;
    std::nth_element(all.begin(), at, all.end());
    return *at;
  };
  for (int axis = 0; axis < 3; ++axis) centre_[axis] = quartile(values[axis], 2);
  near_m_ = quartile(values[3], 1);
  farthest_m_ = std::ranges::max(values[3]);
  is_spherical_ = AreSpherical(values);
  // One plane beneath the sensor may be bare ground.
  const auto [lowest_m, highest_m] = std::ranges::minmax(values[2]);
  is_planar_ = highest_m - lowest_m < 1e-3F && lowest_m > -0.05F;
}

std::optional<std::string> ScanShape::Fault(double max_range_m) const {
  if (is_planar_) {
    return "the points all have one z, as a 2D scanner's do; Cairn needs a 3D lidar";
  }
  if (is_spherical_) {
    return "one coordinate runs evenly over a full turn and another is never negative, as an "
           "azimuth and a range do; Cairn needs x, y and z";
  }
  // A range that was set shorter is meant to leave points out.
  const double range_m = std::max(max_range_m, SensorOptions().max_range_m);
  // From the air, a lidar may see nothing nearby. It then sees nothing many times as far either.
  const bool is_enlarged = near_m_ > range_m / 4 && farthest_m_ > 5 * range_m;
  if (near_m_ <= range_m && !is_enlarged) return std::nullopt;
  return fmt::format(
      "most points lie {:.0f} to {:.0f} m away, around ({:.0f}, {:.0f}, {:.0f}); their unit must "
      "be the metre, and their frame the sensor's own. If the sensor does see so far, raise "
      "sensor.max_range_m",
      near_m_, farthest_m_, centre_.x(), centre_.y(), centre_.z());
}

double ScanShape::MovedShare(const ScanShape& other) const {
  double gained = 0;
  double lost = 0;
  double all = 0;
  for (size_t i = 0; i < returns_.size(); ++i) {
    // Counts of a sample differ by their standard deviation anyway.
    const float chance = std::sqrt(weight_ * returns_[i] + other.weight_ * other.returns_[i]);
    gained += std::max(returns_[i] - other.returns_[i] - chance, 0.F);
    lost += std::max(other.returns_[i] - returns_[i] - chance, 0.F);
    all += (returns_[i] + other.returns_[i]) / 2;
  }
  return all == 0 ? 0 : std::min(gained, lost) / all;
}

}  // namespace cairn
