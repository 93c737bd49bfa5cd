#pragma once

#include <deque>
#include <optional>

#include "loop/atlas.h"
#include "slam/frame.h"
#include "slam/stage_clock.h"

namespace cairn {

// Finds and tracks the sensor in a saved map. Odometry carries the pose from scan to scan, and each
// scan is then registered against the submap of a node nearby.
class Localizer : public BackEnd {
 public:
  Localizer(const Options& options, MapFile file, StageClock& clock);

  void Add(Frame& frame) override;
  SlamResult Result() const override;

  void Suggest(const Pose& map_from_scan) { suggestion_ = map_from_scan; }

 private:
  struct Submap {
    size_t node = 0;
    GridLevels grids;
  };

  // Each gives the scan's pose in the map, if a match holds.
  std::optional<Pose> Locate(const Frame& frame);
  std::optional<Pose> Follow(const Keyframe& keyframe, const Pose& guess);
  std::optional<Pose> MatchAround(const Keyframe& keyframe, std::span<const Pose> guesses);
  std::optional<Pose> Match(const Keyframe& keyframe, size_t node, std::span<const Pose> guesses);
  std::optional<Pose> Recognize(const Frame& frame, const Keyframe& keyframe);

  std::optional<size_t> NodeNear(const Pose& map_from_scan) const;
  const GridLevels& Load(size_t node);

  Options options_;
  StageClock& clock_;
  Atlas atlas_;
  std::deque<Submap> loaded_;  // The one used last comes first.
  std::optional<Pose> suggestion_;
  std::optional<Pose> map_from_odom_;
  int agreeing_ = 0;   // How many matches in a row have said the same.
  size_t unsure_ = 0;  // Scans of this piece since the last that was found.
  std::deque<ScanResult> scans_;
};

}  // namespace cairn
