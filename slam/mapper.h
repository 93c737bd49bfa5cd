#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "loop/loop_detector.h"
#include "odometry/plumb_line.h"
#include "odometry/self_calibration.h"
#include "slam/frame.h"
#include "slam/stage_clock.h"
#include "submaps/node_placer.h"
#include "submaps/point_layer.h"

namespace cairn {

// Steps 4 to 6: describes views, places nodes, stores the map and closes loops. It takes frames in
// order and feeds nothing back, so odometry doesn't depend on how far behind it is.
class Mapper : public BackEnd {
 public:
  // Goes on from what the file holds.
  Mapper(const Options& options, int classes, MapFile file, StageClock& clock);

  void Add(Frame& frame) override;
  SlamResult Result() const override;

  // At the last scan.
  Pose MapFromOdom() const;

  void NoteCamera(const Pose& camera_from_lidar);

  // Both take what the local map still holds.
  void Save(const UnloadedCells& loaded);
  void Finish(const UnloadedCells& loaded, const SelfCalibration& calibration);

 private:
  // A view that may become the next node.
  struct Candidate {
    Node node;
    Keyframe keyframe;
    std::vector<ScanPoint> points;
    double elevation_rad = 0;
  };

  void Map(const Frame& frame);
  void MapFirstOfPiece(const Correction& correction);
  bool ConsiderForNode(const Frame& frame);
  void PlaceNode(bool starts_piece);
  void CloseLoops();
  void KeepPoints(const Frame& frame);
  void FlushPoints();
  void Unbend(const SelfCalibration& calibration);
  void Level(const Frame& frame);
  Edge OdometryEdge(const Node& older, const Node& newer) const;
  UnloadedCells Renumbered(UnloadedCells unloaded) const;

  Options options_;
  int classes_;
  StageClock& clock_;
  Atlas atlas_;
  // Where this run begins in the atlas.
  size_t first_scan_;
  size_t first_node_;
  std::unique_ptr<PlaceRecognizer> other_places_;  // For any method but the atlas's own.
  LoopDetector detector_;
  NodePlacer placer_;
  Candidate candidate_;
  std::optional<Frame> first_of_piece_;  // Until its deskewing is known.
  PointLayer layer_;                     // Of the last node.
  std::optional<Pose> odom_from_kept_;   // The last scan that went into it.
  std::vector<double> elevations_rad_;   // The correction at each node of this run.
  PlumbLine plumb_line_;
};

}  // namespace cairn
