#pragma once

#include <optional>
#include <vector>

#include "graph/relation.h"

namespace cairn {

// The sensor's motion in a map, from its last matches with it alone. Odometry knows only what the
// sensor has just seen, and loses a narrow view that the map still holds.
class Course {
 public:
  void Add(const Pose& map_from_scan, double time_s);

  struct Outlook {
    // Whether smooth motion can have led there.
    bool Allows(const Pose& map_from_scan) const;

    Relation expected;          // In the map.
    std::vector<Pose> guesses;  // From which a registration covers that.
  };
  // None if no match has been, or the last is so long ago that the sensor may be anywhere.
  std::optional<Outlook> At(double time_s) const;

 private:
  std::optional<Pose> map_from_scan_;
  double time_s_ = 0;
  std::optional<Vector6d> twist_;
};

}  // namespace cairn
