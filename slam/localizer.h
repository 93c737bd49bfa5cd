#pragma once

#include <map>
#include <optional>
#include <vector>

#include "loop/place_search.h"
#include "slam/course.h"
#include "slam/frame.h"
#include "slam/stage_clock.h"

namespace cairn {

// Finds and tracks the sensor in a saved map. Odometry's filter predicts each pose, and a Kalman
// update corrects it by a match with the submap of a node nearby. The test of the same place finds
// the first pose, and keeps watch over the rest.
class Localizer : public BackEnd {
 public:
  Localizer(const Options& options, MapFile file, StageClock& clock);

  void Add(Frame& frame) override;
  SlamResult Result(const Slam::Sink& sink) const override;

  void Suggest(const Pose& map_from_scan) { suggestion_ = map_from_scan; }

 private:
  struct Belief {
    Pose map_from_odom;
    Matrix6d covariance;  // Of the last scan's pose in the map.
  };

  // The scans from `first` up to `end` get their best guess from a later one.
  struct Hindsight {
    size_t first = 0;
    size_t end = 0;
    Pose map_from_odom;
  };

  // For a pass over the same scans with a better calibration.
  void StartAnew();
  TrackingState Locate(const Frame& frame);
  // Gives the scan's Evidence::Agreement, if it has matched it with the map.
  std::optional<double> Follow(const Keyframe& keyframe, const Pose& odom_from_scan);
  // Each returns whether it has matched it. The first goes by the course, for when odometry is
  // unsure.
  bool Coast(const Keyframe& keyframe, const Pose& odom_from_scan, const Course::Outlook& outlook);
  bool Search(const Frame& frame, const Keyframe& keyframe, bool is_suggested);

  Options options_;
  StageClock& clock_;
  Atlas atlas_;
  Places places_;
  PlaceSearch search_;
  std::optional<Pose> suggestion_;    // For the next new scan.
  std::map<size_t, Pose> suggested_;  // By scan.
  PoseGraph::EarthFrames earth_;
  std::optional<Fix> fix_;  // The latest.
  std::optional<Belief> belief_;
  Course course_;
  // What coasting has added to the belief's covariance, until the place is found anew.
  Matrix6d doubt_ = Matrix6d::Zero();
  std::optional<size_t> node_;  // Of the last match, while the place is known.
  // Page's cumulative sums of the two kinds of Evidence, which are capped. When one is spent, the
  // place is no longer known, or no longer told from its like.
  double agreement_ = 0;
  double distinctness_ = 0;
  size_t searches_ = 0;  // Since the place was last known.
  size_t unsure_ = 0;    // Scans of this piece since the last that was found.
  ScanResult last_;      // As odometry gave it.
  ScanTable scans_;
  std::vector<Hindsight> hindsight_;
};

}  // namespace cairn
