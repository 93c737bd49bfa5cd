#pragma once

#include <optional>

namespace cairn {

// If the middle one of three samples is a maximum: how many steps from it their parabola peaks.
inline std::optional<float> PeakOffset(float before, float middle, float after) {
  if (middle <= before || middle < after) return std::nullopt;
  return (after - before) / (2 * (2 * middle - before - after));
}

}  // namespace cairn
