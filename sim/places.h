#pragma once

#include "sim/simulator.h"

namespace cairn {

// Places that are hard to track in.

// A shaft with two flights of nine steps to each storey of 3 m.
World BuildStairwell(int storeys);
// Of a sensor that is carried up them, a flight and a landing in six seconds.
Pose ClimbStairwell(double time_s);

// Rows of trees on both sides of the lap, which are all alike and evenly spaced.
World BuildOrchard(const Lap& lap, uint64_t seed);

}  // namespace cairn
