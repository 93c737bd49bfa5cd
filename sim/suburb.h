#pragma once

#include "sim/town.h"

namespace cairn {

// Places as varied as the simulator can make them, for training: verges, slopes, driveways, hedges
// and car parks along a road whose width changes. A park has a path and lawns in their place.
World BuildSuburb(const Lap& lap, bool is_park, uint64_t seed);

}  // namespace cairn
