#include "slam/preprocessor.h"

#include "geometry/lie.h"
#include "io/model_files.h"
#include "semantics/familiarity.h"
#include "sensors/messages.h"
#include "sensors/thinning.h"

namespace cairn {
namespace {

constexpr double kMostTiltRad = 3 * kDegree;
// Three times what a 64-beam sweep of a street fills. Each may take kilobytes further on.
constexpr size_t kMostVoxels = size_t{1} << 17;
// Registration takes only a sample of the cells anyway.
constexpr size_t kPointsBetweenKeys = 30'000;

void CheckMotion(const Scan& scan) {
  if (!std::isfinite(scan.time_s)) throw Error("the scan's time is not a number");
  for (const std::optional<Pose>& pose : {scan.prior, scan.base_from_lidar, scan.lidar_from_imu}) {
    if (pose && !IsRigid(*pose)) {
      throw Error("the scan's prior or mounting is not a rigid transform");
    }
  }
  for (const Fix& fix : scan.fixes) CheckFix(fix);
  for (const ImuSample& sample : scan.imu) {
    if (!std::isfinite(sample.time_s + sample.turn_rate.squaredNorm() +
                       sample.acceleration.squaredNorm())) {
      throw Error("the scan has an IMU reading that is not a number");
    }
  }
}

}  // namespace

Preprocessor::Preprocessor(const Options& options) : options_(options) {
  options.Validate();
  if (options.semantics == Semantics::kNetwork) {
    classes_ = network_.emplace(ReadModel(options.model), options.inference).classes();
    // The other classes are taken to share the rest evenly.
    const auto log_odds = [&](double probability) {
      const auto others = static_cast<double>(classes_.size() - 1);
      return std::log(std::max(others * probability / (1.001 - probability), 1.001));
    };
    for (size_t i = 0; i < evidence_.size(); ++i) {
      const double share = log_odds(static_cast<double>(i) / (evidence_.size() - 1)) /
                           log_odds(options.min_confidence);
      evidence_[i] = static_cast<uint8_t>(std::clamp(ClassVote::kSure * share, 1.0, 255.0));
    }
  } else if (options.semantics == Semantics::kLabels) {
    classes_ = ReadClassMap(options.class_map);
  }
}

void Preprocessor::Voxelize(const Scan& whole, bool is_key, Workspace& workspace) const {
  CheckMotion(whole);
  workspace.is_key = is_key;
  workspace.is_thinned = !is_key && ThinTo(kPointsBetweenKeys, whole, workspace.thinned);
  const Scan& scan = workspace.is_thinned ? workspace.thinned : whole;
  // The network knows the world upright.
  const Eigen::Vector3d up = MountOf(scan).value_or(Pose::Identity()).linear().row(2);
  Eigen::Matrix3f cloud_from_scan = Eigen::Matrix3f::Identity();
  const bool is_tilted = network_ && up.z() < std::cos(kMostTiltRad);
  if (is_tilted) {
    cloud_from_scan = LeastRotation(up, Eigen::Vector3d::UnitZ()).toRotationMatrix().cast<float>();
    workspace.upright = scan;
    for (Eigen::Vector3f& point : workspace.upright.points) point = cloud_from_scan * point;
  }
  workspace.scan_from_cloud = cloud_from_scan.transpose();
  workspace.cloud.Assign(is_tilted ? workspace.upright : scan,
                         static_cast<float>(options_.sensor.min_range_m),
                         static_cast<float>(options_.sensor.max_range_m), kMostVoxels);
}

void Preprocessor::Segment(const Scan& whole, Workspace& workspace,
                           DownsampledScan& downsampled) const {
  const Scan& scan = workspace.is_thinned ? workspace.thinned : whole;
  const bool is_key = workspace.is_key;
  VoxelCloud& cloud = workspace.cloud;
  if (network_ && is_key && IsOutdoors(cloud.shapes)) RunNetwork(cloud);
  if (options_.semantics == Semantics::kLabels && !scan.points.empty()) {
    classes_.LabelVoxels(scan, cloud);
    for (Label& label : cloud.labels) label = classes_.Is(label, Role::kIgnored) ? kIgnored : label;
  }
  for (size_t label = 0; label < classes_.size(); ++label)
    downsampled.is_movable[label] = classes_.Is(label, Role::kMovable);
  downsampled.is_key = is_key;
  downsampled.base_from_lidar = MountOf(scan);
  downsampled.Assign(scan, cloud, workspace.scan_from_cloud);
  downsampled.raw_shape = ScanShape(whole.points);
  if (downsampled.is_interleaved || (is_key && NeedsRawPoints(options_.map.point_voxel_m)))
    downsampled.KeepRawPoints(scan, cloud);
}

bool Preprocessor::IsSlowAsKey(const Scan& scan) const {
  return network_ && scan.points.size() > kPointsBetweenKeys;
}

void Preprocessor::RunNetwork(VoxelCloud& cloud) const {
  if (cloud.size() == 0) return;
  const std::shared_ptr<Network::Workspace> pass = network_->Borrow();
  network_->Segment(cloud, *pass);
  if (!HasLevelGround(pass->input.pyramid)) return cloud.labels.assign(cloud.size(), kAnyClass);
  const bool is_confident = IsConfident(pass->confidences);
  for (size_t i = 0; i < cloud.size(); ++i) {
    const float confidence = pass->confidences[i];
    const Label label = classes_.Is(cloud.labels[i], Role::kIgnored) ? kIgnored : cloud.labels[i];
    cloud.votes[i] = {label, evidence_[static_cast<size_t>(confidence * (evidence_.size() - 1))]};
    cloud.labels[i] = is_confident && confidence >= options_.min_confidence ? label : kAnyClass;
  }
}

}  // namespace cairn
