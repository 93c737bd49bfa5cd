#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ndt/correction.h"

namespace cairn {

// When a scan's points were measured: by their times, or by their azimuth.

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
