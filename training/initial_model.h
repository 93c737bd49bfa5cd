#pragma once

#include <cstdint>

#include "semantics/model.h"

namespace cairn {

// Random weights.
Model InitialModel(const ClassSet& classes, uint64_t seed,
                   Architecture architecture = Architecture::kPointNet);

// `start` for other classes. Those that it knows by name keep their outputs; the rest are random.
Model AdaptModel(const Model& start, const ClassSet& classes, uint64_t seed);

}  // namespace cairn
