#include "sensors/sweep.h"

namespace cairn {

Sweep MeasureSweep(const std::vector<float>& times_s) {
  constexpr size_t kSamples = 256;
  std::vector<float> sample;
  for (size_t i = 0; i < times_s.size(); i += times_s.size() / kSamples + 1) {
    if (std::isfinite(times_s[i])) sample.push_back(times_s[i]);
  }
  if (sample.empty()) return {};
  const auto [low_s, high_s] = BulkOf(sample);
  const float margin_s = high_s - low_s;
  Sweep sweep{low_s, high_s};
  for (const float time_s : times_s) {
    if (time_s > low_s - margin_s) sweep.start_s = std::min(sweep.start_s, time_s);
    if (time_s < high_s + margin_s) sweep.end_s = std::max(sweep.end_s, time_s);
  }
  return sweep;
}

std::optional<float> MiddleByOrder(std::span<const Eigen::Vector3f> points) {
  constexpr size_t kSamples = 1000;     // Enough to follow each beam, where they come one by one.
  constexpr float kMostStagger = 0.1F;  // Between beams that fire together.
  std::optional<float> first;
  float turns = 0;
  float least = 0;
  float most = 0;
  for (size_t i = 0; i < points.size(); i += points.size() / kSamples + 1) {
    if (!std::isnormal(points[i].head<2>().squaredNorm())) continue;
    if (!first) first = AzimuthPhase(points[i]);
    turns += std::remainder(AzimuthPhase(points[i]) - *first - turns, 1.F);
    least = std::min(least, turns);
    most = std::max(most, turns);
    if (turns > least + kMostStagger && turns < most - kMostStagger) return std::nullopt;
  }
  if (most - least > std::abs(turns) + kMostStagger || std::abs(turns) < 0.5F ||
      std::abs(turns) > 1 + kMostStagger) {
    return std::nullopt;
  }
  return WrapPhase(*first + turns / 2);
}

}  // namespace cairn
