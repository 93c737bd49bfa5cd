#include "slam/front_end.h"

#include <tbb/concurrent_queue.h>

#include <utility>

#include "slam/ordered_stages.h"

namespace cairn {
namespace {

constexpr double kScrollStepM = 10;
constexpr int kMostLostScans = 3;  // The last of them starts a new piece of map.
constexpr std::chrono::seconds kSnapshotPeriod{1};

}  // namespace

FrontEnd::FrontEnd(const Options& options, StageClock& clock)
    : clock_(clock),
      preprocessor_(options),
      odometry_(options.sensor),
      map_(static_cast<float>(options.map.cell_m), static_cast<float>(options.sensor.max_range_m)),
      arena_(MakeArena(options.threads)) {}

void FrontEnd::Segment(const Scan& scan, Workspace& workspace, Frame& frame) {
  clock_.Time(Stage::kSegment, [&] { preprocessor_.Process(scan, workspace, frame.downsampled); });
}

Correction FrontEnd::DeskewFirstScan(const DownsampledScan& second) {
  if (!first_ || second.points.size() < kLeastUsableVoxels) return {};
  std::optional<Frame> first = std::exchange(first_, {});
  const std::optional<Correction> correction = odometry_.FirstCorrection(second, map_.levels());
  if (!correction) return {};
  first->downsampled.Apply(*correction);
  map_.UnloadAll();
  map_.Insert(first->downsampled.points, first->result.odom_from_scan, first->index, 0);
  return *correction;
}

void FrontEnd::Register(Frame& frame) {
  frame.correction_of_first = DeskewFirstScan(frame.downsampled);
  ScanResult& result = frame.result;
  result = odometry_.Track(frame.downsampled, map_.levels());
  frame.elevation_rad = calibration().elevation_rad();
  const bool is_skipped = result.state == TrackingState::kSkipped;
  if (!is_skipped) lost_ = result.state == TrackingState::kLost ? lost_ + 1 : 0;
  frame.starts_piece = !is_skipped && (!has_map_ || lost_ == kMostLostScans);
  frame.is_mapped = frame.starts_piece || (!is_skipped && lost_ == 0);
  if (!frame.starts_piece) return;
  if (std::exchange(has_map_, true)) {
    frame.unloaded = map_.UnloadAll();
    odometry_.Restart(frame.downsampled, map_.levels().grids[0].cell_m(), result);
    lost_ = 0;
  } else {
    first_ = frame;
  }
}

void FrontEnd::Map(Frame& frame) {
  const ScanResult& result = frame.result;
  map_.Insert(frame.downsampled.points, result.odom_from_scan, frame.index, result.travel_m);
  map_.ViewOfLastScan(frame.view);
  if (frame.starts_piece || result.travel_m - scrolled_at_m_ < kScrollStepM) return;
  frame.unloaded = map_.Scroll();
  scrolled_at_m_ = result.travel_m;
}

void FrontEnd::RegisterAndMap(Frame& frame) {
  frame.index = scans_++;
  frame.unloaded = {};
  frame.view.clear();
  frame.snapshot.reset();
  clock_.Time(Stage::kRegister, [&] { Register(frame); });
  if (frame.is_mapped) clock_.Time(Stage::kMap, [&] { Map(frame); });
  if (const auto now = std::chrono::steady_clock::now(); now >= next_snapshot_) {
    frame.snapshot = map_.Snapshot();
    next_snapshot_ = now + kSnapshotPeriod;
  }
}

void FrontEnd::TakeSnapshots() {
  next_snapshot_ = std::chrono::steady_clock::now() + kSnapshotPeriod;
}

Frame& FrontEnd::Add(const Scan& scan) {
  Frame& frame = frames_.front();
  arena_.execute([&] {
    Segment(scan, workspaces_.front(), frame);
    RegisterAndMap(frame);
  });
  return frame;
}

// Only segmenting runs on several scans at once, and it depends on nothing but its scan. So the
// result is the same for any number of threads.
void FrontEnd::AddAll(size_t count, const Slam::Source& source,
                      const std::function<void(size_t, Frame&)>& then,
                      const std::function<bool()>& stop) {
  // Workspaces are large, and two keep the serial stages fed. More threads share their layers.
  tbb::concurrent_bounded_queue<Workspace*> free;
  for (int i = 0; i < std::min<int>(workspaces_.size(), arena_.max_concurrency()); ++i) {
    free.push(&workspaces_[i]);
  }
  const auto frame = [&](size_t i) -> Frame& { return frames_[i % frames_.size()]; };
  const auto read_and_segment = [&](size_t i) {
    Workspace* taken = nullptr;
    free.pop(taken);
    const auto give_back = [&](Workspace* workspace) { free.push(workspace); };
    const std::unique_ptr<Workspace, decltype(give_back)> workspace(taken, give_back);
    clock_.Time(Stage::kRead, [&] { source(i, workspace->scan); });
    Segment(workspace->scan, *workspace, frame(i));
  };
  arena_.execute([&] {
    RunStagesWhile([&](size_t i) { return i < count && !(stop && stop()); }, frames_.size(),
                   AnyOrder(read_and_segment), InOrder([&](size_t i) { RegisterAndMap(frame(i)); }),
                   InOrder([&](size_t i) { then(i, frame(i)); }));
  });
}

}  // namespace cairn
