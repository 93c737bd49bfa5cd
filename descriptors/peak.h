#pragma once

#include <optional>
#include <span>

namespace cairn {

// If a sample of a ring is a local maximum: how many steps from it the parabola through it and its
// neighbours peaks.
inline std::optional<float> PeakOffset(std::span<const float> ring, size_t index) {
  const float before = ring[(index + ring.size() - 1) % ring.size()];
  const float middle = ring[index];
  const float after = ring[(index + 1) % ring.size()];
  if (middle <= before || middle < after) return std::nullopt;
  return (after - before) / (2 * (2 * middle - before - after));
}

}  // namespace cairn
