// Place recognition as the number of places grows.

#include <cstdlib>

#include "bench/inputs.h"
#include "io/sequence.h"
#include "loop/recognizers.h"
#include "slam/front_end.h"

namespace cairn {
namespace {

// Of the KITTI-style folder in CAIRN_BENCH_INPUT, or else of a simulated drive.
const std::vector<Frame>& Frames() {
  static const std::vector<Frame> kFrames = [] {
    std::vector<Frame> frames;
    const auto keep = [&](Frame& frame) {
      if (frame.is_repeat) return;
      frame.Continue();
      frames.push_back(frame);
      frames.back().downsampled.points = {};
      frames.back().unloaded = {};
    };
    StageClock clock;
    FrontEnd front_end({}, clock);
    if (const char* folder = std::getenv("CAIRN_BENCH_INPUT")) {
      const Sequence sequence(folder);
      front_end.AddAll(
          sequence.size(), [&](size_t i, Scan& scan) { scan = sequence.ReadOrThrow(i); }, keep);
    } else {
      const Drive drive({.rate_hz = 5}, Lidar::Named("vlp16"));
      front_end.AddAll(drive.size(), [&](size_t i, Scan& scan) { scan = drive.scan(i); }, keep);
    }
    return frames;
  }();
  return kFrames;
}

// Goes round the frames again and again.
void AddPlace(PlaceRecognizer& places) {
  const size_t round = places.size() / Frames().size();
  PlaceView view = Frames()[places.size() % Frames().size()].AsPlace();
  view.travel_m += static_cast<double>(round) * (Frames().back().result.travel_m + 100);
  places.Observe(view);
  places.Hold(view);
  places.Commit();
}

std::unique_ptr<PlaceRecognizer> Filled(PlaceMethod method, int64_t count) {
  Options options;
  options.places.method = method;
  std::unique_ptr<PlaceRecognizer> places = MakeRecognizer(options, 9);
  for (int64_t i = 0; i < count; ++i) AddPlace(*places);
  return places;
}

void DescribeAndQueryBest(benchmark::State& state) {
  const std::unique_ptr<PlaceRecognizer> places = Filled(PlaceMethod::kBest, state.range(0));
  std::vector<float> row(places->size());
  while (state.KeepRunning()) {
    AddPlace(*places);
    places->Row(places->size() - 1, row);
    benchmark::DoNotOptimize(places->Query(places->size() - 1, row));
  }
}
BENCHMARK(DescribeAndQueryBest)
    ->ArgName("places")
    ->Arg(2000)
    ->Arg(20000)
    ->Iterations(1904)
    ->Unit(benchmark::kMillisecond);

void SemanticNdtRow(benchmark::State& state) {
  const std::unique_ptr<PlaceRecognizer> places = Filled(PlaceMethod::kSemanticNdt, state.range(0));
  std::vector<float> row(places->size());
  for (size_t query = 0; state.KeepRunning(); ++query) places->Row(query, row);
}
BENCHMARK(SemanticNdtRow)
    ->ArgName("places")
    ->Arg(4541)
    ->Iterations(200)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace cairn
