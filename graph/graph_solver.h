#pragma once

#include <span>
#include <vector>

#include "submaps/node.h"

namespace cairn {

// Moves the free poses to where they fit the edges best, with a robust loss on loops. Each
// connected set of free poses must have an edge to a fixed one.
void SolveGraph(std::span<const Edge> edges, const std::vector<bool>& is_free,
                std::vector<Pose>& poses);

}  // namespace cairn
