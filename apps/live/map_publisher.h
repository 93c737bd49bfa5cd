#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "apps/live/live_command.h"
#include "cairn/map.h"
#include "io/ros/outgoing.h"

namespace cairn {

// Publishes what is slow to make, and writes the poses when asked to. It reads the map's file on a
// thread of its own, so odometry never waits for it.
class MapPublisher {
 public:
  // `output` is where to save, if anywhere.
  MapPublisher(const LiveArguments& arguments, Path map_file, const RunOutput* output,
               Transport& transport);

  // Takes each scan's result, and now and then its cloud.
  void Observe(const ScanResult& scan, const Slam& slam);
  // As soon as the file holds the scans up to now.
  void RequestSave();

 private:
  struct Latest {
    size_t scans = 0;
    ScanResult result;
    Scan cloud;
    std::vector<StampedPose> path;  // When localizing.
  };

  void Work(const std::stop_token& stop);
  void PublishRoute(const SlamResult& mapped, const Latest& latest);
  void PublishObstacles(const Map& map, const SlamResult& mapped, const Latest& latest);

  const LiveArguments& arguments_;
  Path map_file_;
  const RunOutput* output_;
  Transport& transport_;
  MessageEncoder encoder_;
  std::mutex mutex_;
  Latest latest_;
  std::optional<size_t> scans_to_save_;
  std::jthread thread_;
};

}  // namespace cairn
