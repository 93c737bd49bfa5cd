#pragma once

#include "io/files.h"
#include "maps/object_sweep.h"
#include "submaps/map_reader.h"

namespace cairn {

inline constexpr size_t kUsualPointsPerCloud = 8000;

// Writes the map's points as elements of the report, a node at a time. They are thinned to at most
// `most_points`, and to a size that a browser can take.
void WriteMapClouds(const MapReader& map, std::span<const Node> nodes, size_t most_points,
                    ObjectSweep& objects, WholeFile& file);

}  // namespace cairn
