#pragma once

#include <memory>
#include <vector>

#include "loop/loop_detector.h"
#include "slam/frame.h"
#include "slam/preprocessor.h"
#include "slam/stage_clock.h"
#include "submaps/node_placer.h"

namespace cairn {

// Steps 4 to 6: describes views, places nodes, stores the map and closes loops. It takes frames in
// order and feeds nothing back, so odometry doesn't depend on how far behind it is.
class BackEnd {
 public:
  BackEnd(const Options& options, const Preprocessor& preprocessor, const Path& map_file,
          StageClock& clock);

  // Sets the frame's `map_from_scan`.
  void Add(Frame& frame);

  // `rest` is what the local map still held.
  SlamResult Finish(const UnloadedCells& rest);

 private:
  // A view that may become the next node.
  struct Candidate {
    Node node;
    Sighting sighting;
  };

  bool ConsiderForNode(const Frame& frame);
  void PlaceNode();
  Edge OdometryEdge(const Node& older, const Node& newer) const;
  Pose MapFromScan(size_t scan) const;

  Options options_;
  int classes_;
  StageClock& clock_;
  std::unique_ptr<PlaceRecognizer> places_;
  MapFile file_;
  Submaps submaps_;
  NodePlacer placer_;
  PoseGraph graph_;
  LoopDetector detector_;
  Candidate candidate_;
  std::vector<ScanResult> scans_;
};

}  // namespace cairn
