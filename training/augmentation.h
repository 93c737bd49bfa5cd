#pragma once

#include "training/dataset.h"

namespace cairn {

// A scan that never was: sectors and objects of several places, as another sensor on another
// mount would have seen them. `boldness` is the share of draws that get foreign objects and the
// full change of proportions.
Scan DrawAugmented(const Dataset& dataset, float boldness, Random& random);

// Keeps the points for which floor(elevation / 0.42 degrees) mod `stride` is `phase`. With 64
// beams that far apart, that is one beam in `stride`.
void DropBeams(Scan& scan, int stride, int phase);

}  // namespace cairn
