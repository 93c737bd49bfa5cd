#pragma once

#include <tbb/concurrent_queue.h>

#include <future>
#include <memory>
#include <mutex>

#include "slam/frame.h"

namespace cairn {

// Runs a back end on a thread of its own, so that a slow disk or a large loop holds nothing up.
class Background {
 public:
  Background(BackEnd& back_end, const Pose& map_from_odom) : map_from_odom_(map_from_odom) {
    queue_.set_capacity(kMostWaiting);
    done_ = std::async(std::launch::async, [this, &back_end] { Work(back_end); });
  }
  ~Background() {
    if (done_.valid()) queue_.push(nullptr);
  }

  // Returns the latest map_from_odom. Throws what the back end has thrown.
  Pose Add(const Frame& frame) {
    queue_.push(std::make_shared<Frame>(frame));
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    return map_from_odom_;
  }

  // Waits for the frames that are left.
  void Finish() {
    queue_.push(nullptr);
    done_.get();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static constexpr int kMostWaiting = 200;

  void Work(BackEnd& back_end) {
    for (std::shared_ptr<Frame> frame; queue_.pop(frame), frame;) {
      try {
        if (!failure_) back_end.Add(*frame);
        const std::lock_guard lock(mutex_);
        map_from_odom_ = frame->result.map_from_scan * frame->result.odom_from_scan.inverse();
      } catch (...) {
        const std::lock_guard lock(mutex_);
        failure_ = std::current_exception();
      }
    }
  }

  tbb::concurrent_bounded_queue<std::shared_ptr<Frame>> queue_;
  std::mutex mutex_;
  Pose map_from_odom_;
  std::exception_ptr failure_;
  std::future<void> done_;  // Last, because destroying it waits for the thread.
};

}  // namespace cairn
