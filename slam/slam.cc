// The whole method, after Zaganidis, Zerntev, Duckett and Cielniak (IROS 2019). For each scan:
//
//   FrontEnd, in the odom frame
//   1. Segment.   PointNet++ gives every point a class.                        Preprocessor
//   2. Register.  SE-NDT aligns the scan with the local map, class by class.   Odometry
//   3. Map.       Its cells update the distributions and their occupancy,      LocalMap
//                 and cells out of range scroll out to their nodes.
//   BackEnd, which changes nothing but the nodes' poses
//   4. Describe.  A node is placed where the NDT histogram's entropy has a     NodePlacer
//                 local minimum.
//   5. Compare.   Its place is compared with the nodes in a range that the     LoopDetector
//                 accumulated uncertainty gives.
//   6. Close.     A candidate's submap is reloaded and registered against. If  Validate, PoseGraph
//                 that holds, the edge is added and the graph is optimised.

#include "cairn/slam.h"

#include <utility>

#include "ndt/lie.h"
#include "slam/back_end.h"
#include "slam/front_end.h"

namespace cairn {

struct Slam::Pipeline {
  Pipeline(const Options& options, const Path& map_file)
      : front_end(options, clock), back_end(options, front_end.preprocessor(), map_file, clock) {}

  StageClock clock;
  FrontEnd front_end;
  BackEnd back_end;
};

Slam::Slam(const Options& options, const Path& map_file)
    : pipeline_(std::make_unique<Pipeline>(options, map_file)) {}
Slam::~Slam() = default;
Slam::Slam(Slam&&) noexcept = default;
Slam& Slam::operator=(Slam&&) noexcept = default;

Slam::Pipeline& Slam::Running() {
  if (!pipeline_) throw Error("this Slam has finished");
  return *pipeline_;
}

ScanResult Slam::Add(const Scan& scan) {
  Pipeline& pipeline = Running();
  Frame& frame = pipeline.front_end.Add(scan);
  pipeline.back_end.Add(frame);
  return frame.result;
}

void Slam::AddAll(size_t count, const Source& source, const Sink& sink) {
  Pipeline& pipeline = Running();
  // Scans under way when a stage throws are half added, so the run cannot go on.
  std::unique_ptr<Pipeline> held = std::move(pipeline_);
  pipeline.front_end.AddAll(count, source, [&](size_t index, Frame& frame) {
    pipeline.back_end.Add(frame);
    if (sink) sink(index, frame.result);
  });
  pipeline_ = std::move(held);
}

SlamResult Slam::Finish() {
  Pipeline& pipeline = Running();
  SlamResult result = pipeline.back_end.Finish(pipeline.front_end.UnloadAll());
  result.azimuth_sweep_s = pipeline.front_end.calibration().azimuth_sweep_s();
  result.elevation_correction_deg = pipeline.front_end.calibration().elevation_rad() / kDegree;
  result.stage_seconds = pipeline.clock.Seconds();
  pipeline_.reset();
  return result;
}

}  // namespace cairn
