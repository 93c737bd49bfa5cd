// The public API's small entry points, each one stage of the pipeline on its own.

#include <tbb/concurrent_queue.h>

#include "cairn/places.h"
#include "cairn/registration.h"
#include "cairn/segmenter.h"
#include "descriptors/alignment.h"
#include "io/model_files.h"
#include "ndt/se_ndt.h"
#include "slam/preprocessor.h"

namespace cairn {
namespace {

struct ThinPair {
  ThinPair(const Scan& a, const Scan& b, const Options& options) {
    const Preprocessor preprocessor(options);
    Preprocessor::Workspace workspace;
    preprocessor.Process(a, workspace, first);
    preprocessor.Process(b, workspace, second);
    classes = preprocessor.class_count();
  }

  ThinScan first;
  ThinScan second;
  int classes = 1;
};

}  // namespace

struct Segmenter::State {
  struct Workspace {
    VoxelCloud cloud;
    Network::Workspace network;
  };

  explicit State(const Model& model) : network(model) {}

  Network network;
  tbb::concurrent_queue<std::unique_ptr<Workspace>> spare;
};

Segmenter::Segmenter(const std::filesystem::path& model_file)
    : state_(std::make_unique<State>(ReadModel(model_file))) {}

Segmenter::~Segmenter() = default;

Segmentation Segmenter::Segment(const Scan& scan) const {
  std::unique_ptr<State::Workspace> workspace;
  if (!state_->spare.try_pop(workspace)) workspace = std::make_unique<State::Workspace>();
  VoxelCloud& cloud = workspace->cloud;
  cloud.Assign(scan);
  state_->network.Segment(cloud, workspace->network);
  Segmentation result{state_->network.classes().PointIds(scan, cloud),
                      std::vector<float>(scan.points.size(), 0)};
  for (size_t voxel = 0; voxel < cloud.size(); ++voxel) {
    cloud.ForEachPoint(
        voxel, [&](size_t i) { result.confidences[i] = workspace->network.confidences[voxel]; });
  }
  state_->spare.push(std::move(workspace));
  return result;
}

Registration RegisterScans(const Scan& source, const Scan& target, const Pose& guess,
                           const Options& options) {
  const ThinPair scans(source, target, options);
  const GridLevels grids = GridsOf(scans.second.points, static_cast<float>(options.map.cell_m));
  return SeNdt(scans.first.cells, grids).Register(guess);
}

PlaceMatch ComparePlaces(const Scan& map, const Scan& local, const Options& options) {
  const ThinPair scans(map, local, options);
  const auto describe = [&](const ThinScan& scan) {
    return AlignedHistogram(Describe(scan.points, scans.classes), DivergenceFor(scans.classes));
  };
  return describe(scans.first).Compare(describe(scans.second));
}

}  // namespace cairn
