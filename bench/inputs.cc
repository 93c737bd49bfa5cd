#include "bench/inputs.h"

#include <tbb/global_control.h>

#include "geometry/lie.h"

namespace cairn {
namespace {

// Stages are timed on one thread.
const tbb::global_control kOneThread(tbb::global_control::max_allowed_parallelism, 1);

ScanPair Simulate(const char* sensor) {
  Lidar lidar = Lidar::Named(sensor);
  lidar.sweep_s = 0;
  const Drive drive({.seed = 11, .rate_hz = 7}, lidar);
  const std::vector<Pose> poses = drive.poses();
  return {drive.scan(31), drive.scan(30), poses[30].inverse() * poses[31]};
}

}  // namespace

const ScanPair& PairFor(const benchmark::State& state) {
  static const ScanPair kSmall = Simulate("vlp16");
  static const ScanPair kLarge = Simulate("hdl64");
  return state.range(0) == 16 ? kSmall : kLarge;
}

void ReportError(benchmark::State& state, const Pose& target_from_source) {
  const Pose error = PairFor(state).target_from_source.inverse() * target_from_source;
  state.counters["error_cm"] = 100 * error.translation().norm();
  state.counters["error_deg"] = AngleOf(error) / kDegree;
}

}  // namespace cairn
