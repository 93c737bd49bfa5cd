#pragma once

#include <tbb/task_arena.h>

#include <array>
#include <functional>

#include "odometry/odometry.h"
#include "slam/frame.h"
#include "slam/preprocessor.h"
#include "slam/stage_clock.h"

namespace cairn {

// Steps 1 to 3: segments, registers and maps, in the odom frame.
class FrontEnd {
 public:
  FrontEnd(const Options& options, StageClock& clock);

  // The frame is valid until the next call.
  Frame& Add(const Scan& scan);

  // The same for `count` scans, with the stages overlapped. `then` takes the frames in order.
  void AddAll(size_t count, const Slam::Source& source,
              const std::function<void(size_t index, Frame& frame)>& then,
              const std::function<bool()>& stop = {});

  UnloadedCells Snapshot() const { return map_.Snapshot(); }
  // From now on, a frame carries one every second.
  void TakeSnapshots();

  // That of the last Add.
  const Frame& last_frame() const { return frames_.front(); }

  const Preprocessor& preprocessor() const { return preprocessor_; }
  const SelfCalibration& calibration() const { return odometry_.calibration(); }

 private:
  static constexpr size_t kFramesInFlight = 4;

  struct Workspace : Preprocessor::Workspace {
    Scan scan;
  };

  void Segment(const Scan& scan, Workspace& workspace, Frame& frame);
  void RegisterAndMap(Frame& frame);
  void Register(Frame& frame);
  void Map(Frame& frame);
  Correction DeskewFirstScan(const DownsampledScan& second);

  StageClock& clock_;
  Preprocessor preprocessor_;
  Odometry odometry_;
  LocalMap map_;
  tbb::task_arena arena_;
  std::array<Workspace, 2> workspaces_;
  std::array<Frame, kFramesInFlight> frames_;
  std::optional<Frame> first_;  // Until a second scan has told its motion.
  size_t scans_ = 0;
  bool has_map_ = false;
  int lost_ = 0;  // Scans in a row.
  double scrolled_at_m_ = 0;
  std::chrono::steady_clock::time_point next_snapshot_ =
      std::chrono::steady_clock::time_point::max();
};

}  // namespace cairn
