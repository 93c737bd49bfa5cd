#pragma once

#include <span>

#include "semantics/pyramid.h"

namespace cairn {

// Whether a segmented scan is like those the network learnt from: open air, a roughly level sensor
// above the ground, and labels that it is mostly sure of. Elsewhere it can be confidently wrong.
bool IsFamiliar(const Pyramid& pyramid, std::span<const float> confidences);

}  // namespace cairn
