#include "apps/live/map_publisher.h"

#include <fmt/format.h>

#include <utility>

#include "apps/console.h"
#include "io/result_files.h"
#include "maps/obstacle_grid.h"
#include "submaps/point_layer.h"
#include "util/even_sample.h"
#include "util/priority.h"

namespace cairn {
namespace {

constexpr double kPathStepM = 0.5;
constexpr size_t kMostPathPoses = 20000;
constexpr size_t kCloudEvery = 5;       // Scans.
constexpr double kObstacleRangeM = 30;  // Nodes farther from the robot are left out of the grid.
constexpr size_t kMostObstacleViews = 20;
constexpr int kRestPerWork = 15;  // So this takes at most a sixteenth of a core.
constexpr size_t kMostMapViews = 500;
constexpr size_t kMostMapPoints = 100000;

std::chrono::steady_clock::time_point AfterRest(std::chrono::steady_clock::time_point start) {
  const auto now = std::chrono::steady_clock::now();
  return now + std::max<std::chrono::steady_clock::duration>(std::chrono::seconds(1),
                                                             kRestPerWork * (now - start));
}

}  // namespace

MapPublisher::MapPublisher(const LiveArguments& arguments, Path map_file, const RunOutput* output,
                           Transport& transport)
    : arguments_(arguments),
      map_file_(std::move(map_file)),
      output_(output),
      transport_(transport),
      encoder_(transport.encoding()),
      earlier_scans_(arguments.extend.empty() ? 0 : MapFile::Open(arguments.extend).CountScans()),
      thread_([this](const std::stop_token& stop) { Work(stop); }) {}

void MapPublisher::Observe(const ScanResult& scan, const Slam& slam) {
  const std::lock_guard lock(mutex_);
  const bool is_due = latest_.scans++ % kCloudEvery == 0;
  if (scan.state == TrackingState::kLost || scan.state == TrackingState::kSkipped) return;
  auto& path = latest_.path;
  if (path.empty() ||
      (path.back().second.parent_from_child.translation() - scan.map_from_scan.translation())
              .norm() >= kPathStepM) {
    if (path.size() == kMostPathPoses) path.pop_front();
    path.push_back({earlier_scans_ + latest_.scans - 1, {scan.time_s, "", "", scan.map_from_scan}});
  }
  if (!is_due) return;
  latest_.result = scan;
  latest_.cloud = slam.LastCloud();
}

void MapPublisher::RequestSave() {
  const std::lock_guard lock(mutex_);
  scans_to_save_ = latest_.scans;
}

void MapPublisher::Work(const std::stop_token& stop) {
  LowerThreadPriority();
  std::condition_variable_any never;
  std::optional<MapReader> map;
  std::optional<size_t> published;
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
      if (!map) map.emplace(map_file_);
      const size_t stored =
          arguments_.map.empty()
              ? std::max(map->file().CountScans(), earlier_scans_) - earlier_scans_
              : latest.scans;
      if (to_save && stored >= *to_save) {
        // One that fails is not tried again until it is asked for.
        lock.lock();
        if (scans_to_save_ == to_save) scans_to_save_.reset();
        lock.unlock();
        Save(*map);
      }
      PublishRoute(*map, latest);
      PublishObstacles(*map, latest);
      due = AfterRest(start);
      if (PublishMap(*map, latest.result.time_s)) published = stored;
    } catch (const std::exception& error) {
      Warn(AsError(error).what());
      due = AfterRest(start);
    }
    if (arguments_.map.empty()) map.reset();  // It grows, and a reader would hold its log open.
  }
}

void MapPublisher::Save(const MapReader& map) const {
  if (output_ == nullptr) return Say("There is nothing to save when localizing.");
  std::vector<Loop> loops;
  for (Loop loop : map.graph().loops) {
    if (std::min(loop.query, loop.match) < earlier_scans_) continue;
    loop.query -= earlier_scans_;
    loop.match -= earlier_scans_;
    loops.push_back(loop);
  }
  WriteLoops(output_->folder() / "loops.csv", loops);
  PoseFiles poses(output_->folder(), Pose::Identity());
  const size_t end = std::max(map.file().CountScans(), earlier_scans_);
  map.ReadScans(earlier_scans_, end,
                [&](size_t /*index*/, const ScanResult& scan) { poses.Add(scan); });
  poses.Finish();
  Say(fmt::format("Saved {} scans in {}", end - earlier_scans_, map_file_.string()));
}

void MapPublisher::PublishRoute(const MapReader& map, const Latest& latest) {
  const size_t stored = arguments_.map.empty() ? map.file().CountScans() : 0;
  std::vector<StampedPose> path;
  for (const auto& [scan, pose] : latest.path) {
    path.push_back(pose);
    if (scan < stored) path.back().parent_from_child = map.MapFromScan(scan);
  }
  transport_.Publish(Output::kPath,
                     encoder_.Path(latest.result.time_s, arguments_.map_frame, path));
  std::vector<Eigen::Vector3d> ends;
  for (const Loop& loop : map.graph().loops) {
    for (const size_t scan : {loop.query, loop.match})
      ends.emplace_back(map.MapFromScan(scan).translation());
  }
  transport_.Publish(Output::kLoops,
                     encoder_.Lines(latest.result.time_s, arguments_.map_frame, ends));
}

bool MapPublisher::PublishMap(const MapReader& map, double time_s) {
  const std::pair state(map.graph().map_from_nodes.size(), map.graph().loops.size());
  const Clock::time_point start = Clock::now();
  if (state == published_map_) return true;
  if (start < map_due_) return false;
  const std::vector<size_t> nodes = EvenSample(map.file().NodesWithPoints(), kMostMapViews);
  std::vector<ScanPoint> sample;
  for (const size_t node : nodes) {
    const Eigen::Isometry3f pose = map.graph().map_from_nodes[node].cast<float>();
    const std::vector<ScanPoint> points = map.file().ReadPoints(node, PointSet::kOwnScan);
    for (size_t i = 0; i < points.size(); i += points.size() * nodes.size() / kMostMapPoints + 1)
      sample.emplace_back(points[i]).position = pose * points[i].position;
  }
  const std::vector<SemanticClass> classes = map.file().ReadSettings().classes;
  Scan cloud = ScanOf(sample, classes.empty() ? ClassSet::Default() : ClassSet(classes));
  cloud.time_s = time_s;
  transport_.Publish(Output::kMap, encoder_.Cloud(arguments_.map_frame, cloud));
  published_map_ = state;
  map_due_ = AfterRest(start);
  return true;
}

void MapPublisher::PublishObstacles(const MapReader& map, const Latest& latest) {
  if (latest.cloud.points.empty()) return;
  ObstacleGrid grid({.voxel_m = 0.2}, 0.2);
  const Pose& here = latest.result.map_from_scan;
  grid.Add(here, latest.cloud.points);
  const std::vector<size_t> nodes = map.file().NodesWithPoints();
  size_t views = 0;
  for (auto node = nodes.rbegin(); node != nodes.rend() && views < kMostObstacleViews; ++node) {
    const Pose& pose = map.graph().map_from_nodes[*node];
    if ((pose.translation() - here.translation()).norm() > kObstacleRangeM) continue;
    std::vector<Eigen::Vector3f> positions;
    for (const ScanPoint& point : map.file().ReadPoints(*node, PointSet::kOwnScan))
      positions.push_back(point.position);
    grid.Add(pose, positions);
    ++views;
  }
  const Eigen::AlignedBox2i& bounds = grid.bounds();
  if (bounds.isEmpty()) return;
  MessageEncoder::Grid message{grid.pixel_m(), bounds.min().cast<double>() * grid.pixel_m(),
                               static_cast<uint32_t>(bounds.sizes().x() + 1)};
  for (int y = bounds.min().y(); y <= bounds.max().y(); ++y) {
    constexpr std::array<int8_t, 3> kValues = {-1, 0, 100};
    for (const ObstacleGrid::State state : grid.Row(y))
      message.values.push_back(kValues[std::to_underlying(state)]);
  }
  transport_.Publish(Output::kObstacles,
                     encoder_.OccupancyGrid(latest.result.time_s, arguments_.map_frame, message));
}

}  // namespace cairn
