#include "slam/front_end.h"

#include <tbb/concurrent_queue.h>

#include "slam/ordered_stages.h"

namespace cairn {
namespace {

constexpr double kScrollStepM = 10;

}  // namespace

FrontEnd::FrontEnd(const Options& options, StageClock& clock)
    : clock_(clock),
      preprocessor_(options),
      odometry_(options.sensor),
      map_(static_cast<float>(options.map.cell_m), static_cast<float>(options.sensor.max_range_m)),
      arena_(MakeArena(options.threads)) {}

void FrontEnd::Segment(const Scan& scan, Workspace& workspace, Frame& frame) {
  clock_.Time(Stage::kSegment, [&] { preprocessor_.Process(scan, workspace, frame.thin); });
}

void FrontEnd::DeskewFirstScan(const ThinScan& second) {
  if (!first_ || second.points.size() < kLeastUsableVoxels) return;
  if (const std::optional<Correction> correction =
          odometry_.FirstCorrection(second, map_.levels())) {
    first_->thin.Apply(*correction);
    map_.UnloadAll();
    map_.Insert(first_->thin.points, first_->result.odom_from_scan, first_->index, 0);
  }
  first_.reset();
}

void FrontEnd::RegisterAndMap(Frame& frame) {
  DeskewFirstScan(frame.thin);
  frame.index = scans_++;
  frame.unloaded.cells.clear();
  frame.view.clear();
  ScanResult& result = frame.result;
  clock_.Time(Stage::kRegister, [&] { result = odometry_.Track(frame.thin, map_.levels()); });
  if (!frame.IsMapped()) return;
  if (map_.levels().grids[0].size() == 0) first_ = frame;
  clock_.Time(Stage::kMap, [&] {
    map_.Insert(frame.thin.points, result.odom_from_scan, frame.index, result.travel_m);
    map_.ViewOfLastScan(frame.view);
    if (result.travel_m - scrolled_at_m_ < kScrollStepM) return;
    frame.unloaded = map_.Scroll();
    scrolled_at_m_ = result.travel_m;
  });
}

Frame& FrontEnd::Add(const Scan& scan) {
  Frame& frame = frames_.front();
  arena_.execute([&] { Segment(scan, workspaces_.front(), frame); });
  RegisterAndMap(frame);
  return frame;
}

// Only segmenting runs on several scans at once, and it depends on nothing but its scan. So the
// result is the same for any number of threads.
void FrontEnd::AddAll(size_t count, const Slam::Source& source,
                      const std::function<void(size_t, Frame&)>& then) {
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
    RunStages(count, frames_.size(), AnyOrder(read_and_segment),
              InOrder([&](size_t i) { RegisterAndMap(frame(i)); }),
              InOrder([&](size_t i) { then(i, frame(i)); }));
  });
}

}  // namespace cairn
