#pragma once

#include <span>

#include "semantics/pyramid.h"

namespace cairn {

// Whether a scan is like those that the network has learnt from. If not, its labels would do harm.

bool IsOutdoors(const std::vector<Distribution>& voxels);
// Those that need the network's pass.
bool HasLevelGround(const Pyramid& pyramid);
bool IsConfident(std::span<const float> confidences);

}  // namespace cairn
