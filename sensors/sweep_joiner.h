#pragma once

#include <string>
#include <vector>

#include "cairn/scan.h"

namespace cairn {

// Tells which clouds make up one scan: those of several lidars, or the sectors of one sweep. A scan
// ends where a cloud shows again what its lidar has shown already.
class SweepJoiner {
 public:
  // Takes the next cloud. Returns whether it belongs with the one before.
  bool Continues(const std::string& frame, const Scan& cloud);

  // How many clouds the last whole scan had. Zero before there is one.
  size_t last_count() const { return last_count_; }

 private:
  struct Part {
    std::string frame;
    // Of its arc of azimuths, in turns.
    float middle = 0;
    float half_width = 0;
  };

  std::vector<Part> parts_;
  double first_time_s_ = 0;
  size_t last_count_ = 0;
};

// Moves a cloud of another lidar into the scan's frame. Drops what is nearer than the default
// range.
void Reframe(const Pose& scan_from_cloud, Scan& cloud);

// Gives the points of both their times. Throws if they are too many.
void Append(const Scan& cloud, Scan& scan);

}  // namespace cairn
