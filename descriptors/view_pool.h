#pragma once

#include <deque>
#include <vector>

#include "descriptors/place_index.h"

namespace cairn {

// Up, in the odom frame: the mean normal of a view's flat patches that are nearly level by the last
// estimate. A zero estimate stands for the mounting's.
Eigen::Vector3d UpOf(const PlaceView& view, const Eigen::Vector3d& last);
// The least rotation that makes a view's frame level.
Eigen::Quaternionf LevelFromScan(const PlaceView& view, const Eigen::Vector3d& up);

// What is kept of the scans of the last metres of travel.
template <class Sample>
class ViewPool {
 public:
  // With a `length_m` of zero, each scan stands alone.
  explicit ViewPool(double length_m) : length_m_(length_m) {}

  // Returns the list to fill with the view's samples.
  std::vector<Sample>& Observe(const PlaceView& view) {
    constexpr double kLayerSpacingM = 0.9;
    up_ = UpOf(view, length_m_ == 0 ? Eigen::Vector3d::Zero() : up_);
    level_from_scan_ = LevelFromScan(view, up_);
    // The run has begun again.
    if (!layers_.empty() && view.travel_m < layers_.back().travel_m) layers_.clear();
    // The newest layer stays only if it is far enough from the one before.
    if (layers_.size() > 1 &&
        layers_.back().travel_m - layers_[layers_.size() - 2].travel_m < kLayerSpacingM) {
      layers_.pop_back();
    }
    while (!layers_.empty() && view.travel_m - layers_.front().travel_m >= length_m_)
      layers_.pop_front();
    return layers_.emplace_back(Layer{{}, view.odom_from_scan, view.travel_m}).samples;
  }

  // The last scan's frame, turned so that the ground is level.
  const Eigen::Quaternionf& level_from_scan() const { return level_from_scan_; }

  // Calls `visit(level_from_layer, samples)` for each scan.
  template <class Visit>
  void ForEach(const Visit& visit) const {
    for (const Layer& layer : layers_) {
      const Pose last_from_layer = layers_.back().odom_from_scan.inverse() * layer.odom_from_scan;
      const Eigen::Isometry3f level_from_layer = level_from_scan_ * last_from_layer.cast<float>();
      visit(level_from_layer, layer.samples);
    }
  }

 private:
  struct Layer {
    std::vector<Sample> samples;
    Pose odom_from_scan;
    double travel_m = 0;
  };

  double length_m_;
  std::deque<Layer> layers_;
  Eigen::Quaternionf level_from_scan_ = Eigen::Quaternionf::Identity();
  Eigen::Vector3d up_ = Eigen::Vector3d::Zero();
};

}  // namespace cairn
