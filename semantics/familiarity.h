#pragma once

#include <span>

#include "semantics/classes.h"

namespace cairn {

// Whether a segmented scan is like those the network learnt from: open air, a roughly level sensor
// above the ground, and labels that it is mostly sure of. Elsewhere it can be confidently wrong.
bool IsFamiliar(const VoxelCloud& cloud, std::span<const float> confidences,
                const ClassSet& classes);

}  // namespace cairn
