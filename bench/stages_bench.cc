// Each stage of the pipeline on one scan, and the whole of it through the C++ API.

#include "bench/inputs.h"
#include "bench/limits.h"
#include "cairn/slam.h"
#include "descriptors/histogram.h"
#include "geometry/lie.h"
#include "graph/pose_graph.h"
#include "ndt/alignment.h"
#include "slam/preprocessor.h"
#include "submaps/layer_codec.h"

namespace cairn {
namespace {

DownsampledScan Prepared(const Scan& scan) {
  Preprocessor::Workspace workspace;
  DownsampledScan downsampled;
  Preprocessor({}).Process(scan, workspace, downsampled);
  return downsampled;
}

void Voxelise(benchmark::State& state) {
  const Scan& scan = PairFor(state).source;
  VoxelCloud cloud;
  while (state.KeepRunning()) cloud.Assign(scan);
  state.counters["points"] = scan.points.size();
  state.counters["voxels"] = cloud.size();
  // A point's key is written, sorted and read.
  ReportTrafficLimit(state, scan.points.size() * (4 * sizeof(float) + 3 * sizeof(uint64_t)) +
                                cloud.size() * sizeof(Distribution));
}
BENCHMARK(Voxelise)->Apply(BothSensors);

void Segment(benchmark::State& state) {
  const Network network(Model::BuiltIn());
  Network::Workspace workspace;
  VoxelCloud cloud;
  cloud.Assign(PairFor(state).source);
  while (state.KeepRunning()) network.Segment(cloud, workspace);
  ReportArithmeticLimit(state, workspace.input, static_cast<int>(network.classes().size()));
}
BENCHMARK(Segment)->Apply(BothSensors);

void Register(benchmark::State& state) {
  const DownsampledScan source = Prepared(PairFor(state).source);
  const GridLevels target = GridsOf(Prepared(PairFor(state).target).points, 1);
  Registration result;
  const Pose guess = Pose::Identity();
  while (state.KeepRunning()) {
    SeNdt ndt(source.cells, target);
    result = Register(ndt, {&guess, 1});
  }
  // Each cell is matched once: against one cell in each of eight voxels.
  size_t cells = 0;
  for (const std::vector<Cell>& level : source.cells) cells += level.size();
  ReportTrafficLimit(state, cells * (sizeof(Cell) + 8 * sizeof(NdtGrid::Entry) + sizeof(Pair)));
  ReportError(state, result.target_from_source);
}
BENCHMARK(Register)->Apply(BothSensors);

void Map(benchmark::State& state) {
  const DownsampledScan scan = Prepared(PairFor(state).source);
  LocalMap map(1, 100);
  uint32_t index = 0;
  while (state.KeepRunning()) map.Insert(scan.points, Pose::Identity(), index++, 0);
  ReportTrafficLimit(state, scan.points.size() * (sizeof(ScanPoint) + sizeof(NdtGrid::Entry)));
}
BENCHMARK(Map)->Apply(BothSensors);

void DescribeScan(benchmark::State& state) {
  const DownsampledScan scan = Prepared(PairFor(state).source);
  while (state.KeepRunning()) benchmark::DoNotOptimize(Describe(scan.points, 9));
}
BENCHMARK(DescribeScan)->Apply(BothSensors);

void StorePoints(benchmark::State& state) {
  const DownsampledScan scan = Prepared(PairFor(state).source);
  while (state.KeepRunning()) benchmark::DoNotOptimize(EncodePoints(scan.points));
  ReportTrafficLimit(state, 2 * scan.points.size() * sizeof(ScanPoint));
}
BENCHMARK(StorePoints)->Apply(BothSensors);

void CloseLoop(benchmark::State& state) {
  const auto nodes = static_cast<size_t>(state.range(0));
  const Matrix6d covariance = Vector6d(4e-3, 4e-3, 4e-3, 2e-6, 2e-6, 2e-6).asDiagonal();
  const Pose step = Exp(Vector6d(10, 0, 0, 0, 0, 361 * kDegree / nodes));
  PoseGraph ring;
  ring.AddFirstNode(Pose::Identity());
  for (size_t i = 0; i < nodes; ++i) ring.AddNode({i, i + 1, step, covariance});
  while (state.KeepRunning())
    PoseGraph(ring).Close({{0, nodes, Pose::Identity(), covariance, Edge::Kind::kLoop}});
}
BENCHMARK(CloseLoop)->ArgName("nodes")->Arg(400)->Arg(4000)->Unit(benchmark::kMillisecond);

// From raw points, as the rows for PCL are.
void RegisterRaw(benchmark::State& state) {
  const ScanPair& pair = PairFor(state);
  Options options;
  options.semantics = Semantics::kOff;
  Registration result;
  while (state.KeepRunning())
    result = RegisterScans(pair.source, pair.target, Pose::Identity(), options);
  ReportError(state, result.target_from_source);
}
BENCHMARK(RegisterRaw)->Apply(BothSensors);

void SlamAdd(benchmark::State& state) {
  const Drive drive({.seed = 11}, Lidar::Named(state.range(0) == 16 ? "vlp16" : "hdl64"));
  Slam slam;
  for (size_t index = 0; state.KeepRunning(); ++index) {
    state.PauseTiming();
    const Scan scan = drive.scan(index);
    state.ResumeTiming();
    slam.Add(scan);
  }
}
BENCHMARK(SlamAdd)->Apply(BothSensors)->Iterations(100);

}  // namespace
}  // namespace cairn
