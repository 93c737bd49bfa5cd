#pragma once

#include <optional>
#include <vector>

#include "loop/loop_detector.h"
#include "slam/fix_track.h"
#include "slam/frame.h"
#include "slam/leveller.h"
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
  SlamResult Result(const Slam::Sink& sink) const override;

  void NoteCamera(const Pose& camera_from_lidar);

  // Both take what the local map still holds.
  void Save(const UnloadedCells& loaded);
  void Finish(const UnloadedCells& loaded);

  // Gives up the file, as it is.
  MapFile TakeFile() && { return std::move(atlas_.file()); }

 private:
  // A view that may become the next node.
  struct Candidate {
    Node node;
    DownsampledScan scan;
  };

  void Map(const Frame& frame);
  void Keep(const Frame& frame, Candidate& candidate) const;
  bool ConsiderForNode(const Frame& frame);
  void PlaceNode(bool starts_piece);
  void PlaceLastNode();
  void CloseLoops();
  void KeepPoints(const Frame& frame);
  void FlushPoints();
  void Level(const std::optional<Pose>& level_from_odom);
  // At the last scan.
  Pose MapFromOdom() const;
  UnloadedCells Renumbered(UnloadedCells unloaded) const;

  Options options_;
  int classes_;
  StageClock& clock_;
  Atlas atlas_;
  // Where this run begins in the atlas.
  size_t first_scan_;
  size_t first_node_;
  size_t finer_nodes_;  // As for a Pass.
  Places places_;
  LoopDetector detector_;
  NodePlacer placer_;
  Candidate candidate_;
  Candidate last_;                      // The last scan that was mapped.
  PointLayer layer_;                    // Of the last node.
  std::optional<Pose> odom_from_kept_;  // The last scan that went into it.
  bool has_new_points_ = false;         // Since the file got them.
  Leveller leveller_;
  FixTrack fixes_;
  // The covariance of the last scan relative to the first node that the graph connects it with.
  Matrix6d drift_ = Matrix6d::Zero();
};

}  // namespace cairn
