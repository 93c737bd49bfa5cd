#pragma once

// For programs that use PCL. Cairn itself doesn't link it.

#include <pcl/common/transforms.h>
#include <pcl/point_cloud.h>
#include <pcl/registration/registration.h>

#include <utility>

#include "cairn/registration.h"

namespace cairn {

// With the intensities and labels, if the point type has them.
template <class Point>
Scan FromPcl(const pcl::PointCloud<Point>& cloud) {
  Scan scan;
  scan.time_s = 1e-6 * static_cast<double>(cloud.header.stamp);
  scan.points.reserve(cloud.size());
  for (const Point& point : cloud) {
    scan.points.emplace_back(point.x, point.y, point.z);
    if constexpr (requires { point.intensity; }) scan.intensities.push_back(point.intensity);
    if constexpr (requires { point.label; }) scan.labels.push_back(point.label);
  }
  return scan;
}

// SE-NDT, wherever a pcl::Registration goes. Each cloud must be in its sensor's frame.
template <class Source, class Target = Source>
class SeNdtRegistration : public pcl::Registration<Source, Target> {
 public:
  explicit SeNdtRegistration(Options options = {}) : options_(std::move(options)) {
    this->reg_name_ = "SeNdtRegistration";
  }

  // The evidence of the last `align`.
  const cairn::Registration& result() const { return result_; }

 private:
  static constexpr double kLeastFit = 0.25;  // To count as converged.

  void computeTransformation(pcl::PointCloud<Source>& output,
                             const Eigen::Matrix4f& guess) override {
    result_ = RegisterScans(FromPcl(output), FromPcl(*this->target_), Pose(guess.cast<double>()),
                            options_);
    this->final_transformation_ = result_.target_from_source.matrix().template cast<float>();
    this->converged_ = result_.fit >= kLeastFit;
    pcl::transformPointCloud(output, output, this->final_transformation_);
  }

  Options options_;
  cairn::Registration result_;
};

}  // namespace cairn
