#pragma once

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cstddef>

namespace cairn {

// An arena of at most `threads` threads; zero takes every core.
inline tbb::task_arena MakeArena(int threads) {
  const int cores = tbb::this_task_arena::max_concurrency();
  return {threads > 0 ? std::min(threads, cores) : cores};
}

// For each index below `count`, calls `prepare` and then each of `steps`. Several `prepare` run at
// once; each step sees the indices one at a time and in order. At most `in_flight` indices are
// under way, so index % in_flight names a slot that is the index's own.
template <class Prepare, class... Steps>
void RunOrderedStages(size_t count, size_t in_flight, const Prepare& prepare,
                      const Steps&... steps) {
  constexpr auto kInOrder = tbb::filter_mode::serial_in_order;
  const auto stage = [](tbb::filter_mode mode, const auto& work) {
    return tbb::make_filter<size_t, size_t>(mode, [&work](size_t index) {
      // A thread that waits inside a stage must not start on another index's stage.
      tbb::this_task_arena::isolate([&] { work(index); });
      return index;
    });
  };
  size_t next = 0;
  const auto number = tbb::make_filter<void, size_t>(kInOrder, [&](tbb::flow_control& control) {
    if (next == count) control.stop();
    return next++;
  });
  tbb::parallel_pipeline(
      in_flight,
      ((number & stage(tbb::filter_mode::parallel, prepare)) & ... & stage(kInOrder, steps)) &
          tbb::make_filter<size_t, void>(kInOrder, [](size_t /*index*/) {}));
}

}  // namespace cairn
