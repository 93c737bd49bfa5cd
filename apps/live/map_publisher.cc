#include "apps/live/map_publisher.h"

#include <fmt/core.h>

#include <utility>

#include "apps/console.h"
#include "maps/obstacle_grid.h"

namespace cairn {
namespace {

constexpr double kPathStepM = 0.5;
constexpr size_t kMostPathPoses = 20000;
constexpr size_t kCloudEvery = 5;       // Scans.
constexpr double kObstacleRangeM = 30;  // Nodes farther from the robot are left out of the grid.
constexpr size_t kMostObstacleViews = 20;
constexpr int kRestPerWork = 15;  // So this takes at most a sixteenth of a core.

size_t CountScans(const std::string& map) {
  return map.empty() ? 0 : Map(MapPath(map)).Trajectory().scans.size();
}

void Extend(std::vector<StampedPose>& path, const ScanResult& scan) {
  if (!path.empty() &&
      (path.back().parent_from_child.translation() - scan.map_from_scan.translation()).norm() <
          kPathStepM) {
    return;
  }
  if (path.size() == kMostPathPoses) path.erase(path.begin(), path.begin() + kMostPathPoses / 10);
  path.push_back({scan.time_s, "", "", scan.map_from_scan});
}

}  // namespace

MapPublisher::MapPublisher(const LiveArguments& arguments, Path map_file, const RunOutput* output,
                           Transport& transport)
    : arguments_(arguments),
      map_file_(std::move(map_file)),
      output_(output),
      transport_(transport),
      encoder_(transport.encoding()),
      thread_([this](const std::stop_token& stop) { Work(stop); }) {}

void MapPublisher::Observe(const ScanResult& scan, const Slam& slam) {
  const std::lock_guard lock(mutex_);
  const bool is_due = latest_.scans++ % kCloudEvery == 0;
  if (scan.state == TrackingState::kLost || scan.state == TrackingState::kSkipped) return;
  if (!arguments_.map.empty()) Extend(latest_.path, scan);
  if (!is_due) return;
  latest_.result = scan;
  latest_.cloud = slam.LastCloud();
}

void MapPublisher::RequestSave() {
  const std::lock_guard lock(mutex_);
  scans_to_save_ = latest_.scans;
}

void MapPublisher::Work(const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  std::condition_variable_any never;
  std::optional<size_t> earlier_scans;  // Those of a map that is being extended.
  std::optional<Map> map;
  SlamResult mapped;
  size_t published = 0;
  Clock::time_point due = Clock::now();
  for (std::unique_lock lock(mutex_); !stop.stop_requested(); lock.lock()) {
    never.wait_for(lock, stop, std::chrono::milliseconds(250), [] { return false; });
    const Clock::time_point start = Clock::now();
    const std::optional<size_t> to_save = scans_to_save_;
    const bool has_work = to_save || (start >= due && published != latest_.scans);
    const Latest latest = has_work ? latest_ : Latest();
    lock.unlock();
    if (!has_work) continue;
    try {
      if (!earlier_scans) earlier_scans = CountScans(arguments_.extend);
      if (!map) mapped = map.emplace(map_file_).Trajectory();
      const size_t stored =
          arguments_.map.empty()
              ? mapped.scans.size() - std::min(*earlier_scans, mapped.scans.size())
              : latest.scans;
      if (to_save && stored >= *to_save) {
        if (output_ != nullptr)
          output_->WritePoses(map->Trajectory(*earlier_scans), Pose::Identity());
        Say(output_ != nullptr ? fmt::format("Saved {} scans in {}", stored, map_file_.string())
                               : "There is nothing to save when localizing.");
        const std::lock_guard again(mutex_);
        if (scans_to_save_ == to_save) scans_to_save_.reset();
      }
      published = stored;
      PublishRoute(mapped, latest);
      PublishObstacles(*map, mapped, latest);
    } catch (const Error& error) {
      Warn(error.what());
    }
    if (arguments_.map.empty()) map.reset();  // It grows, and a reader would hold its log open.
    due = Clock::now() +
          std::max<Clock::duration>(std::chrono::seconds(1), kRestPerWork * (Clock::now() - start));
  }
}

void MapPublisher::PublishRoute(const SlamResult& mapped, const Latest& latest) {
  std::vector<StampedPose> path = latest.path;
  if (arguments_.map.empty()) {
    for (const ScanResult& scan : mapped.scans) Extend(path, scan);
  }
  transport_.Publish(Output::kPath,
                     encoder_.Path(latest.result.time_s, arguments_.map_frame, path));
  std::vector<Eigen::Vector3d> ends;
  for (const Loop& loop : mapped.loops) {
    for (const size_t scan : {loop.query, loop.match})
      ends.emplace_back(mapped.scans[scan].map_from_scan.translation());
  }
  transport_.Publish(Output::kLoops,
                     encoder_.Lines(latest.result.time_s, arguments_.map_frame, ends));
}

void MapPublisher::PublishObstacles(const Map& map, const SlamResult& mapped,
                                    const Latest& latest) {
  if (latest.cloud.points.empty()) return;
  ObstacleGrid grid({.voxel_m = 0.2}, 0.2);
  const Pose& here = latest.result.map_from_scan;
  grid.Add(here, latest.cloud.points);
  const std::vector<size_t> nodes = map.NodeScans();
  size_t views = 0;
  for (auto node = nodes.rbegin(); node != nodes.rend() && views < kMostObstacleViews; ++node) {
    const Pose& pose = mapped.scans[*node].map_from_scan;
    if ((pose.translation() - here.translation()).norm() > kObstacleRangeM) continue;
    grid.Add(pose, map.NodeCloud(*node).points);
    ++views;
  }
  const Eigen::AlignedBox2i& bounds = grid.bounds();
  if (bounds.isEmpty()) return;
  MessageEncoder::Grid message{grid.pixel_m(), bounds.min().cast<double>() * grid.pixel_m(),
                               static_cast<uint32_t>(bounds.sizes().x() + 1)};
  for (int y = bounds.min().y(); y <= bounds.max().y(); ++y) {
    constexpr std::array<int8_t, 3> kValues = {-1, 0, 100};
    for (const ObstacleGrid::State state : grid.Row(y))
      message.values.push_back(kValues[static_cast<size_t>(state)]);
  }
  transport_.Publish(Output::kObstacles,
                     encoder_.OccupancyGrid(latest.result.time_s, arguments_.map_frame, message));
}

}  // namespace cairn
