#pragma once

#include <tbb/concurrent_queue.h>

#include <functional>
#include <future>
#include <memory>
#include <mutex>

#include "slam/frame.h"
#include "util/priority.h"

namespace cairn {

// Runs a back end on a thread of its own, so that a slow disk or a large loop holds nothing up.
class Background {
 public:
  explicit Background(std::function<void(Frame&)> back_end) : back_end_(std::move(back_end)) {
    queue_.set_capacity(kMostWaiting);
    done_ = std::async(std::launch::async, [this] { Work(); });
  }
  ~Background() {
    if (done_.valid()) queue_.push(nullptr);
  }

  // Throws what the back end has thrown. It takes no frame after that, so the run is over.
  void Add(const Frame& frame) {
    queue_.push(std::make_shared<Frame>(frame));
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
  }

  // Waits for the frames that are left.
  void Finish() {
    queue_.push(nullptr);
    done_.get();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static constexpr int kMostWaiting = 200;

  void Work() {
    LowerThreadPriority();
    for (std::shared_ptr<Frame> frame; queue_.pop(frame), frame;) {
      try {
        if (!failure_) back_end_(*frame);
      } catch (...) {
        const std::lock_guard lock(mutex_);
        failure_ = std::current_exception();
      }
    }
  }

  std::function<void(Frame&)> back_end_;
  tbb::concurrent_bounded_queue<std::shared_ptr<Frame>> queue_;
  std::mutex mutex_;
  std::exception_ptr failure_;
  std::future<void> done_;  // Last, because destroying it waits for the thread.
};

}  // namespace cairn
