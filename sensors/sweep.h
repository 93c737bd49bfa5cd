#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace cairn {

// When a scan's points were measured: by their times, or by their azimuth.

// -atan2(y, x) / 2 pi, to a thousandth: the phase in a sweep that turns clockwise from the rear.
inline float AzimuthPhase(const Eigen::Vector3f& point) {
  const float x = std::abs(point.x());
  const float y = std::abs(point.y());
  const float tangent = (y - x) / (y + x + 1e-20F);  // Of the angle from the diagonal.
  const float from_axis = 0.125F + tangent * (0.1547F - 0.0305F * tangent * tangent);
  return -std::copysign(0.25F - std::copysign(0.25F - from_axis, point.x()), point.y());
}

// Sorts a sample, and gives its range without the outer twentieths.
template <class T>
std::pair<T, T> BulkOf(std::vector<T>& sample) {
  std::sort(sample.begin(), sample.end());
  return {sample[sample.size() / 20], sample[sample.size() - 1 - sample.size() / 20]};
}

struct Sweep {
  float start_s = 0;
  float end_s = 0;
};

// The span of the point times. A time far from the others is a sensor's fault, and doesn't count.
Sweep MeasureSweep(const std::vector<float>& times_s);

// From -0.5 to 0.5, for any number of turns up to 1.5 either way.
inline float WrapPhase(float phase) {
  return phase - (phase > 0.5F ? 1.F : 0) + (phase < -0.5F ? 1.F : 0);
}

// The phase in a clockwise sweep that is half done at the AzimuthPhase `middle`.
inline float PhaseAround(const Eigen::Vector3f& point, float middle) {
  return WrapPhase(AzimuthPhase(point) - middle);
}

// That middle, if the points come in the order of one turn, as drivers fire them.
std::optional<float> MiddleByOrder(std::span<const Eigen::Vector3f> points);

}  // namespace cairn
