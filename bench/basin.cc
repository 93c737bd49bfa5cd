// How wide SE-NDT's basin is with and without classes, on SemanticKITTI's scans 08/1500 and 08/720.
//
//   cairn-basin semantickitti/sequences/08

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cairn/places.h"
#include "geometry/lie.h"
#include "io/number_table.h"
#include "io/sequence.h"
#include "ndt/alignment.h"
#include "slam/preprocessor.h"
#include "util/random.h"

namespace cairn {
namespace {

constexpr int kGuesses = 500;

Scan Named(const Sequence& sequence, const std::string& stem) {
  for (size_t i = 0; i < sequence.size(); ++i) {
    if (sequence.Name(i) == stem) return sequence.ReadOrThrow(i);
  }
  throw FileError(sequence.folder(), "has no scan " + stem);
}

Pose ReadMatrix(const Path& path) {
  NumberReader reader(path);
  Pose pose = Pose::Identity();
  for (int i = 0; i < 3; ++i) {
    const std::optional<NumberRow> row = reader.Next();
    if (!row || row->values.size() != 4) throw FileError(path, "is no 4x4 matrix");
    pose.matrix().row(i) = Eigen::RowVector4d(row->values.data());
  }
  return Normalized(pose);
}

// The share of guesses, up to 8 m and 30 degrees off, that end within 0.5 m and 2 degrees.
double SuccessRate(const Scan& source, const Scan& target, const Pose& truth, Semantics semantics) {
  Options options;
  options.semantics = semantics;
  const Preprocessor preprocessor(options);
  Preprocessor::Workspace workspace;
  DownsampledScan downsampled;
  preprocessor.Process(target, workspace, downsampled);
  const GridLevels grids = GridsOf(downsampled.points, static_cast<float>(options.map.cell_m));
  preprocessor.Process(source, workspace, downsampled);
  Random random(1);
  SeNdt ndt(downsampled.cells, grids);
  double successes = 0;
  for (int i = 0; i < kGuesses; ++i) {
    const double distance_m = 8 * std::sqrt(random.Uniform());
    const double bearing = random.Angle();
    const Pose guess =
        truth *
        Eigen::Translation3d(distance_m * std::cos(bearing), distance_m * std::sin(bearing), 0) *
        Eigen::AngleAxisd(random.Around(30) * kDegree, Eigen::Vector3d::UnitZ());
    const Pose error = truth.inverse() * Register(ndt, {&guess, 1}).target_from_source;
    successes += error.translation().norm() < 0.5 && AngleOf(error) < 2 * kDegree ? 1 : 0;
  }
  return successes / kGuesses;
}

void Report(const Path& folder) {
  const Sequence sequence(folder, Sequence::Labels::kRead);
  const Scan source = Named(sequence, "001500");
  const Scan target = Named(sequence, "000720");
  const Pose truth = ReadMatrix(folder / "scan720_from_scan1500.txt");
  nlohmann::ordered_json figures = {
      {"one_class", SuccessRate(source, target, truth, Semantics::kOff)},
      {"predicted_classes", SuccessRate(source, target, truth, Semantics::kNetwork)},
      {"true_classes", SuccessRate(source, target, truth, Semantics::kLabels)}};
  const PlaceMatch match = ComparePlaces(target, source);
  figures["place_score"] = match.score;
  if (match.registration) {
    const Pose error = truth.inverse() * match.registration->target_from_source;
    figures["no_guess_error_m"] = error.translation().norm();
    figures["no_guess_error_deg"] = AngleOf(error) / kDegree;
  }
  fmt::print("{}\n", figures.dump());
}

}  // namespace
}  // namespace cairn

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw cairn::Error("usage: cairn-basin semantickitti/sequences/08");
    cairn::Report(argv[1]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
