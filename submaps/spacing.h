#pragma once

#include "geometry/lie.h"

namespace cairn {

// How often cells and points go to the map. A run and a rebuilt map must agree on it.

inline constexpr double kScrollStepM = 10;
inline constexpr double kPointStepM = 1;

// Whether a scan that is no key scan updates the cells, after this motion since the last that did.
inline bool IsCellStep(const Pose& step) {
  constexpr double kStepM = 1.5;
  constexpr double kStepRad = 0.15;
  return step.translation().norm() >= kStepM || AngleOf(step) >= kStepRad;
}

// Whether a scan's points are kept, after this motion since the last that were.
inline bool IsPointStep(const Pose& step) {
  constexpr double kPointStepRad = 0.35;
  return step.translation().norm() >= kPointStepM || AngleOf(step) >= kPointStepRad;
}

}  // namespace cairn
