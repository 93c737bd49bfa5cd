#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace cairn {

// Lends objects whose memory is worth keeping. There are only as many as are in use at once.
template <class T>
class Pool {
 public:
  // It goes back to the pool, which must outlive it.
  std::shared_ptr<T> Borrow() {
    const std::lock_guard lock(mutex_);
    if (spare_.empty()) spare_.push_back(std::make_unique<T>());
    T* const lent = spare_.back().release();
    spare_.pop_back();
    return {lent, [this](T* used) {
              const std::lock_guard lock(mutex_);
              spare_.emplace_back(used);
            }};
  }

  // Destroys those that are not in use.
  void Clear() {
    const std::lock_guard lock(mutex_);
    spare_.clear();
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> spare_;
};

}  // namespace cairn
