#pragma once

#include <functional>
#include <span>

#include "loop/atlas.h"

namespace cairn {

// Gives each kept node's points, in its own frame, newest node first. Points that other nodes'
// scans saw through are left out: what moved, and what a later visit found gone. So is the
// sensor's carrier.
void ReadStaticPoints(const Atlas& atlas, const ClassSet& classes,
                      const std::function<void(size_t node, std::span<const ScanPoint>)>& take,
                      const std::function<bool(size_t node)>& is_wanted = {});

}  // namespace cairn
