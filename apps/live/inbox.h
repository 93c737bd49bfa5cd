#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

#include "apps/live/live_command.h"
#include "sensors/rig.h"

namespace cairn {

// Takes messages from any thread, and hands out whole scans.
class Inbox {
 public:
  using Clock = std::chrono::steady_clock;

  // Subscribes until it is destroyed.
  Inbox(const LiveArguments& arguments, const Options& options, Transport& transport);
  ~Inbox() { transport_.Unsubscribe(); }

  struct Delivery {
    Scan scan;
    Clock::time_point arrival;
    std::string lidar_frame;
    std::string base_frame;
    Pose base_from_lidar = Pose::Identity();
    std::optional<Pose> initial_pose;  // Of the base, if one has come since the last scan.
  };
  // Waits a moment for a scan, which is valid until the next call. While its mounting is awaited,
  // there is none.
  const Delivery* Take();

  struct Status {
    size_t received = 0;
    size_t dropped = 0;
    size_t malformed = 0;
    size_t save_requests = 0;
    std::string awaited;  // What keeps scans from coming, if anything does.
  };
  Status status() const;

 private:
  struct Cloud {
    MessageKind kind;
    std::string bytes;
    Clock::time_point arrival;
  };

  // A message that makes `decode` throw is reported and skipped.
  template <class Decode>
  bool Guarded(const std::string& topic, const Decode& decode);
  template <class Use>
  void Listen(Input input, const std::string& topic, const Use& use);
  void Queue(MessageKind kind, std::string bytes);
  bool DecodeNext();
  bool FindBase();

  const LiveArguments& arguments_;
  Transport& transport_;
  Delivery delivery_;
  bool awaits_base_ = false;

  mutable std::mutex mutex_;  // For the rest.
  std::condition_variable has_cloud_;
  std::deque<Cloud> clouds_;
  size_t backlog_ = 0;  // Room for those that came while TF was awaited.
  std::optional<Clock::time_point> first_arrival_;
  Rig rig_;
  std::deque<ImuMessage> imu_;
  std::deque<StampedPose> odometry_;
  std::optional<Pose> initial_pose_;
  double last_time_s_ = 0;
  Status status_;
};

}  // namespace cairn
