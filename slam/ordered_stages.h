#pragma once

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cstddef>
#include <vector>

namespace cairn {

// An arena of at most `threads` threads; zero takes every core.
inline tbb::task_arena MakeArena(int threads) {
  const int cores = tbb::this_task_arena::max_concurrency();
  return {threads > 0 ? std::min(threads, cores) : cores};
}

using PipelineStage = tbb::filter<size_t, size_t>;

template <class Work>
PipelineStage MakeStage(tbb::filter_mode mode, const Work& work) {
  return {mode, [work](size_t index) {
            // A thread that waits inside a stage must not start on another index's stage.
            tbb::this_task_arena::isolate([&] { work(index); });
            return index;
          }};
}

// A stage that works on several indices at once.
template <class Work>
PipelineStage AnyOrder(const Work& work) {
  return MakeStage(tbb::filter_mode::parallel, work);
}

// A stage that sees the indices one at a time, in order.
template <class Work>
PipelineStage InOrder(const Work& work) {
  return MakeStage(tbb::filter_mode::serial_in_order, work);
}

// What the indices that are under way carry from stage to stage. With no more in flight than there
// are slots, each has its own.
template <class Slot>
class Slots {
 public:
  explicit Slots(size_t in_flight, const Slot& empty = {}) : slots_(in_flight, empty) {}

  size_t size() const { return slots_.size(); }
  Slot& operator[](size_t index) { return slots_[index % slots_.size()]; }

 private:
  std::vector<Slot> slots_;
};

// Passes indices from 0 through the stages, while `goes_on` takes them. At most `in_flight`
// consecutive indices are under way.
template <class GoesOn, class... Stages>
void RunStagesWhile(const GoesOn& goes_on, size_t in_flight, const Stages&... stages) {
  constexpr auto kInOrder = tbb::filter_mode::serial_in_order;
  size_t next = 0;
  const auto number = tbb::make_filter<void, size_t>(kInOrder, [&](tbb::flow_control& control) {
    if (!goes_on(next)) control.stop();
    return next++;
  });
  tbb::parallel_pipeline(
      in_flight,
      (number & ... & stages) & tbb::make_filter<size_t, void>(kInOrder, [](size_t /*index*/) {}));
}

template <class... Stages>
void RunStages(size_t count, size_t in_flight, const Stages&... stages) {
  RunStagesWhile([count](size_t index) { return index < count; }, in_flight, stages...);
}

}  // namespace cairn
