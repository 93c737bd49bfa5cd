#pragma once

#include <functional>
#include <vector>

#include "sim/lap.h"
#include "sim/mesh.h"

namespace cairn {

struct Mover {
  Mesh mesh;
  std::function<Pose(double time_s)> world_from_mover;
};

struct World {
  Mesh fixed;
  std::vector<Mover> movers;
};

// A street along the lap, with things of every class on both sides. The lap's line is the middle
// of a lane. The moving cars come the other way on its left, and keep about `speed_mps` on its
// right.
World BuildTown(const Lap& lap, int moving_cars, double speed_mps, uint64_t seed);

}  // namespace cairn
