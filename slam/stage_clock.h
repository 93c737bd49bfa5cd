#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <string>
#include <utility>

namespace cairn {

enum class Stage { kRead, kSegment, kRegister, kMap, kDescribe, kStore, kClose };

// Adds up the time spent in each stage, on whichever thread.
class StageClock {
 public:
  template <class Work>
  void Time(Stage stage, const Work& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
    seconds_[std::to_underlying(stage)] += spent.count();
  }

  std::map<std::string, double> Seconds() const {
    std::map<std::string, double> seconds;
    for (size_t i = 0; i < kNames.size(); ++i) seconds[kNames[i]] = seconds_[i];
    return seconds;
  }

 private:
  static constexpr std::array kNames = {"read",     "segment", "register", "map",
                                        "describe", "store",   "close"};

  std::array<std::atomic<double>, kNames.size()> seconds_{};
};

}  // namespace cairn
