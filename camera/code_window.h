#pragma once

#include <deque>
#include <optional>

#include "camera/depth_view.h"

namespace cairn {

// Optimises the codes of neighbouring images together, with their poses held fixed: on photometric,
// geometric and reprojection errors, and on lidar points. Each error hangs on the depth of one
// pixel, so a code's Gauss-Newton step is one weighted fit of its basis. The codes take turns.
class CodeWindow {
 public:
  struct Frame {
    size_t index = 0;
    DepthView view;
    DepthBasis basis;
    std::optional<Pose> map_from_camera;
    Eigen::VectorXf log_depths = {};  // With the code so far.
  };

  // Takes the frames in order. Returns one whose code is final, if there is one.
  std::optional<Frame> Add(Frame frame);
  // After the last: returns the others, one at a time.
  std::optional<Frame> Drain();

 private:
  // What is measured of a frame's pixels in another.
  struct Link {
    size_t other = 0;  // Its index.
    Eigen::Isometry3f other_from_own;
    std::vector<std::pair<int, Eigen::Vector2f>> matches;  // A pixel, and where it is found there.
  };

  struct Entry {
    Frame frame;
    cv::Mat grey;  // At the size for tracking.
    Eigen::Matrix3f grey_intrinsics;
    cv::Mat smooth;  // Floats, without their local mean, at twice the size of the depths.
    Eigen::ArrayXf measured;
    std::vector<Link> links = {};
  };

  class Equations;

  static void Connect(Entry& own, const Entry& other);
  static void AddLink(const Entry& own, const Entry& other, const Link& link, Equations& equations);
  void Step(Entry& entry) const;

  std::deque<Entry> entries_;
};

}  // namespace cairn
