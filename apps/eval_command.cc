#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "apps/arguments.h"
#include "apps/commands.h"
#include "apps/console.h"
#include "eval/confusion.h"
#include "eval/figure.h"
#include "eval/revisits.h"
#include "eval/trajectory.h"
#include "io/model_files.h"
#include "io/number_table.h"
#include "io/pose_files.h"
#include "io/result_files.h"
#include "io/sequence.h"

namespace cairn {
namespace {

using Json = nlohmann::ordered_json;

struct EvalArguments {
  std::string what;
  std::string sequence;
  std::vector<std::string> results;
  std::string plot;
  std::string scans = ":";
  std::string class_map;
};

// Scoring poses needs no scans, so KITTI's poses and calibration alone will do.
std::vector<Pose> Reference(const EvalArguments& arguments) {
  const Path path = Path(arguments.sequence) / "poses.txt";
  return Select(ScanRange::Parse(arguments.scans), ReadPoses(path), path);
}

std::vector<Pose> LidarReference(const EvalArguments& arguments) {
  const Path calib = Path(arguments.sequence) / "calib.txt";
  const Pose camera_from_lidar = exists(calib) ? ReadCalibration(calib) : Pose::Identity();
  return Reframed(Reference(arguments), camera_from_lidar.inverse());
}

Json ScoreLabels(const EvalArguments& arguments, const Path& folder) {
  const Sequence sequence(arguments.sequence, Sequence::Labels::kRead,
                          ScanRange::Parse(arguments.scans));
  Confusion confusion(ReadClassMap(arguments.class_map));
  for (size_t i = 0; i < sequence.size(); ++i) {
    const Path path = folder / (sequence.Name(i) + ".label");
    const std::vector<uint16_t> truth = sequence.ReadOrThrow(i).labels;
    const std::vector<uint16_t> predicted = ReadLabels(path);
    AboutFile(path, [&] { confusion.Add(truth, predicted); });
  }
  return confusion.Figures();
}

Json Score(const EvalArguments& arguments, const Path& path, std::vector<Figure::Curve>& curves) {
  if (arguments.what == "labels") return ScoreLabels(arguments, path);
  if (arguments.what == "trajectory") {
    const std::vector<Pose> reference = Reference(arguments);
    const std::vector<Pose> estimate = ReadPoses(path);
    return AboutFile(path, [&] { return ScoreTrajectory(reference, estimate); });
  }
  const std::vector<Pose> reference = LidarReference(arguments);
  if (arguments.what == "places") {
    const std::vector<ScanMatch> matches = ReadMatches(path);
    const std::optional<PlaceScores> scores =
        AboutFile(path, [&] { return ScorePlaces(reference, matches); });
    if (!scores) throw FileError(arguments.sequence, "has no revisit");
    curves.push_back({path, scores->curve});
    return scores->Figures();
  }
  const std::vector<Loop> loops = ReadLoops(path);
  return AboutFile(path, [&] { return ScoreLoops(reference, loops); });
}

void Eval(const EvalArguments& arguments) {
  if (!arguments.plot.empty() && arguments.what != "places") throw Error("--plot is for places");
  if (!arguments.plot.empty() && Lowercase(Path(arguments.plot).extension()) != ".png") {
    throw FileError(arguments.plot, "--plot needs a name that ends in .png");
  }
  std::vector<Figure::Curve> curves;
  for (const std::string& result : arguments.results) {
    PrintFigures(Score(arguments, result, curves));
  }
  if (arguments.plot.empty()) return;
  Figure figure(1);
  figure.AddPrecisionRecall(curves);
  figure.SavePng(arguments.plot);
}

}  // namespace

void AddEvalCommand(CLI::App& app) {
  AddCommand(
      app, "eval", "Score a result against a sequence's reference data",
      "cairn eval trajectory kitti/sequences/00 results/poses_kitti.txt",
      [](CLI::App& command, EvalArguments& arguments) {
        command.add_option("WHAT", arguments.what)
            ->required()
            ->check(CLI::IsMember({"trajectory", "loops", "places", "labels"}));
        command.add_option("SEQUENCE", arguments.sequence, "A folder with poses.txt, or labels/")
            ->required();
        command
            .add_option(
                "RESULT", arguments.results,
                "poses_kitti.txt, loops.csv, matches.csv or a folder of .label files; one or more")
            ->required();
        command.add_option("--scans", arguments.scans, "The scans that the result is of")
            ->type_name("FIRST:END");
        command.add_option("--plot", arguments.plot, "For places: draw all curves in one PNG")
            ->type_name("FILE");
        command.add_option("--classes", arguments.class_map, "A class map in YAML, for labels")
            ->type_name("FILE");
      },
      Eval);
}

}  // namespace cairn
