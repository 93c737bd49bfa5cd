#pragma once

#include <benchmark/benchmark.h>

#include "semantics/features.h"

namespace cairn {

// Each adds `limit_ms` to the benchmark's row: the time that this core needs for that work alone.

// For copying a stage's input and output once.
void ReportTrafficLimit(benchmark::State& state, size_t bytes);

// For the network's multiply-adds, at the rate of a wide layer that stays in the cache.
void ReportArithmeticLimit(benchmark::State& state, const NetworkInput& input, int classes);

}  // namespace cairn
