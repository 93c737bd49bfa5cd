#pragma once

#include <benchmark/benchmark.h>

#include "sim/drive.h"

namespace cairn {

// Two simulated scans 1.5 m apart. A benchmark's argument picks 16 or 64 beams.
struct ScanPair {
  Scan source;
  Scan target;
  Pose target_from_source;
};

const ScanPair& PairFor(const benchmark::State& state);

inline void BothSensors(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("beams")->Arg(16)->Arg(64)->Unit(benchmark::kMillisecond);
}

// Adds a registration's error to the benchmark's row.
void ReportError(benchmark::State& state, const Pose& target_from_source);

}  // namespace cairn
