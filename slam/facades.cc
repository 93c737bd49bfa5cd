// The public API's small entry points, each one stage of the pipeline on its own.

#include "cairn/places.h"
#include "cairn/registration.h"
#include "cairn/segmenter.h"
#include "descriptors/projection_histogram.h"
#include "io/model_files.h"
#include "loop/recognizers.h"
#include "ndt/alignment.h"
#include "slam/preprocessor.h"

namespace cairn {
namespace {

struct DownsampledPair {
  DownsampledPair(const Scan& a, const Scan& b, const Options& options) {
    const Preprocessor preprocessor(options);
    Preprocessor::Workspace workspace;
    preprocessor.Process(a, workspace, source);
    preprocessor.Process(b, workspace, target);
    classes = preprocessor.class_count();
  }

  Registration Register(const Pose& guess, const Options& options) const {
    const GridLevels grids = GridsOf(target.points, static_cast<float>(options.map.cell_m));
    SeNdt ndt(source.cells, grids);
    return cairn::Register(ndt, {&guess, 1});
  }

  DownsampledScan source;
  DownsampledScan target;
  int classes = 1;
};

}  // namespace

struct Segmenter::State {
  explicit State(const Options& options) : network(ReadModel(options.model), options.inference) {}

  Network network;
};

Segmenter::Segmenter(const Options& options) : state_(std::make_unique<State>(options)) {}

Segmenter::~Segmenter() = default;

Segmentation Segmenter::Segment(const Scan& scan) const {
  const std::shared_ptr<Network::Workspace> workspace = state_->network.Borrow();
  VoxelCloud cloud;
  cloud.Assign(scan);
  state_->network.Segment(cloud, *workspace);
  Segmentation result{state_->network.classes().PointIds(scan, cloud),
                      std::vector<float>(scan.points.size(), 0)};
  for (size_t voxel = 0; voxel < cloud.size(); ++voxel) {
    cloud.ForEachPoint(voxel,
                       [&](size_t i) { result.confidences[i] = workspace->confidences[voxel]; });
  }
  return result;
}

Registration RegisterScans(const Scan& source, const Scan& target, const Pose& guess,
                           const Options& options) {
  return DownsampledPair(source, target, options).Register(guess, options);
}

std::vector<float> DescribePlace(const Scan& scan, const Options& options) {
  Preprocessor::Workspace workspace;
  DownsampledScan downsampled;
  Preprocessor(options).Process(scan, workspace, downsampled);
  LandmarkPool pool(0);
  pool.Observe({downsampled, {}, Pose::Identity()});
  ProjectionHistogram::Key key{};
  const ProjectionHistogram histogram(pool.Current().all, key);
  return {key.begin(), key.end()};
}

PlaceMatch ComparePlaces(const Scan& place, const Scan& query, const Options& options) {
  const DownsampledPair scans(query, place, options);
  Options single = options;
  single.places.pool_m = 0;
  const std::unique_ptr<PlaceRecognizer> places = MakeRecognizer(single, scans.classes);
  // The query comes twice, because words are scored against the place before it.
  for (const DownsampledScan* scan : {&scans.target, &scans.source, &scans.source}) {
    const PlaceView view{*scan, {}, Pose::Identity()};
    places->Observe(view);
    places->Hold(view);
    places->Commit();
  }
  places->Finish();
  std::array<float, 1> row{};
  places->Row(2, row);
  const PlaceCandidate found = places->Query(2, row).front();
  PlaceMatch match{found.score, found.score >= places->least_score(), {}};
  if (match.is_alike && found.place_from_query) {
    match.registration = scans.Register(*found.place_from_query, options);
  }
  return match;
}

}  // namespace cairn
