#include "training/label_agreement.h"

#include <tbb/parallel_for.h>
#include <tsl/robin_map.h>

#include <algorithm>
#include <array>

#include "cairn/segmenter.h"
#include "geometry/lie.h"
#include "geometry/voxel_key.h"
#include "io/model_files.h"
#include "ndt/correction.h"
#include "ndt/voxel_cloud.h"
#include "slam/ordered_stages.h"

namespace cairn {
namespace {

constexpr size_t kWindowScans = 48;
constexpr size_t kStackPoints = 40000;
constexpr float kSpotM = 0.25F;
constexpr int kLeastViews = 3;
constexpr float kLeastShare = 0.7F;

// The votes on each spot of a window of scans.
class Ballots {
 public:
  explicit Ballots(const ClassSet& classes) : classes_(classes) {}

  void AddView(const Scan& view, const Eigen::Isometry3f& pose, const Segmentation& segmentation) {
    ++views_;
    for (size_t i = 0; i < view.points.size(); ++i) {
      if (segmentation.confidences[i] == 0) continue;
      const auto [entry, added] =
          ballot_of_.try_emplace(Spot(pose * view.points[i]), ballots_.size());
      Ballot& ballot = added ? ballots_.emplace_back() : ballots_[entry->second];
      ballot.votes[classes_.LabelOf(segmentation.ids[i])] += segmentation.confidences[i];
      ballot.views += std::exchange(ballot.last_view, views_) != views_ ? 1 : 0;
    }
  }

  // The id that most agree on, or zero.
  uint16_t Verdict(const Eigen::Vector3f& point) const {
    const auto entry = point.allFinite() ? ballot_of_.find(Spot(point)) : ballot_of_.end();
    if (entry == ballot_of_.end()) return 0;
    const Ballot& ballot = ballots_[entry->second];
    const auto votes = Eigen::ArrayXf::Map(ballot.votes.data(), std::ssize(classes_.classes()));
    int winner = 0;
    const bool is_clear = votes.maxCoeff(&winner) >= kLeastShare * votes.sum();
    return is_clear && ballot.views >= kLeastViews ? classes_.IdOf(winner) : 0;
  }

 private:
  struct Ballot {
    std::array<float, ClassSet::kMaxClasses> votes{};
    int last_view = 0;
    int views = 0;
  };

  static VoxelKey Spot(const Eigen::Vector3f& point) {
    return PackVoxel(VoxelOf(point, 1 / kSpotM));
  }

  const ClassSet& classes_;
  tsl::robin_map<VoxelKey, uint32_t, VoxelKeyHash> ballot_of_;
  std::vector<Ballot> ballots_;
  int views_ = 0;
};

// Corrected, with points that are not finite where that cannot be done.
struct PlacedScan {
  Scan scan;
  Eigen::Isometry3f pose;  // In the frame of the window's first scan.
};

// By how much of a turn the run found sweeps to start later than their points' order says.
float StartShift(const Slam::Source& source, const SlamResult& run) {
  size_t last = run.scans.size();
  while (last > 0 && run.scans[last - 1].state == TrackingState::kSkipped) --last;
  if (last == 0 || run.azimuth_sweep_s == 0) return 0;
  Scan scan;
  source(last - 1, scan);
  return static_cast<float>(0.5 - run.sweep_start_deg / 360) -
         MiddleByOrder(scan.points).value_or(0);
}

PlacedScan Place(Scan scan, const SlamResult& run, float start_shift, size_t index, size_t first) {
  const ScanResult& now = run.scans[index];
  const ScanResult& before = run.scans[index > 0 ? index - 1 : 0];
  const double elapsed_s = std::max(now.time_s - before.time_s, 1e-3);
  const Correction per_second(Log(before.odom_from_scan.inverse() * now.odom_from_scan) / elapsed_s,
                              run.elevation_correction_deg * kDegree);
  const Eigen::Isometry3f pose =
      (run.scans[first].odom_from_scan.inverse() * now.odom_from_scan).cast<float>();
  const float middle = WrapPhase(MiddleByOrder(scan.points).value_or(0) + start_shift);
  for (size_t i = 0; i < scan.points.size(); ++i) {
    Eigen::Vector3f& point = scan.points[i];
    const double offset_s = scan.point_times_s.empty()
                                ? PhaseAround(point, middle) * run.azimuth_sweep_s
                                : scan.time_s + scan.point_times_s[i] - now.time_s;
    const bool is_valid = std::isnormal(point.norm()) && point.norm() < VoxelCloud::kMaxRangeM &&
                          std::abs(offset_s) < 1;
    point =
        is_valid ? per_second(point, static_cast<float>(offset_s)) : Eigen::Vector3f::Constant(NAN);
  }
  return {std::move(scan), pose};
}

// A thin scan with the points of its nearest neighbours.
Scan Stack(const std::vector<PlacedScan>& window, size_t index) {
  Scan stack;
  const auto add = [&](const PlacedScan& other) {
    const Eigen::Isometry3f scan_from_other = window[index].pose.inverse() * other.pose;
    for (size_t i = 0; i < other.scan.points.size(); ++i) {
      stack.points.push_back(scan_from_other * other.scan.points[i]);
      stack.intensities.push_back(other.scan.intensities.empty() ? 0 : other.scan.intensities[i]);
    }
  };
  add(window[index]);
  const size_t reach = kStackPoints / (2 * stack.points.size() + 1);
  for (size_t i = index - std::min(index, reach); i < std::min(index + reach + 1, window.size());
       ++i) {
    if (i != index && window[i].scan.points.size() < kStackPoints) add(window[i]);
  }
  return stack;
}

}  // namespace

void LabelByAgreement(size_t count, const Slam::Source& source, const Options& options,
                      const LabelSink& sink) {
  const Model model = ReadModel(options.model);
  // The built-in PointNet++ takes the road in a stack for rough ground.
  const bool sees_stacks = model.architecture == Architecture::kTeacher;
  const Segmenter segmenter(options);
  Options geometry = options;
  geometry.semantics = Semantics::kOff;
  geometry.loop.enabled = false;
  Slam slam(geometry);
  slam.AddAll(count, source);
  const SlamResult run = slam.Finish();
  const float start_shift = StartShift(source, run);

  const size_t windows = (count + kWindowScans - 1) / kWindowScans;
  const auto label_window = [&](size_t number) {
    const size_t first = count * number / windows;
    std::vector<PlacedScan> window;
    for (size_t i = first; i < count * (number + 1) / windows; ++i) {
      Scan scan;
      source(i, scan);
      window.push_back(Place(std::move(scan), run, start_shift, i, first));
    }
    Ballots ballots(model.classes);
    for (size_t i = 0; i < window.size(); ++i) {
      const Scan view = sees_stacks ? Stack(window, i) : window[i].scan;
      ballots.AddView(view, window[i].pose, segmenter.Segment(view));
    }
    for (size_t i = 0; i < window.size(); ++i) {
      std::vector<uint16_t> ids;
      for (const Eigen::Vector3f& point : window[i].scan.points)
        ids.push_back(ballots.Verdict(window[i].pose * point));
      sink(first + i, ids);
    }
  };
  MakeArena(options.threads).execute([&] { tbb::parallel_for(size_t{0}, windows, label_window); });
}

}  // namespace cairn
