// `cairn refine`, `cairn import` and `cairn edit`.

#include <fmt/format.h>

#include "apps/commands.h"
#include "apps/console.h"
#include "apps/run_output.h"
#include "cairn/map.h"
#include "io/number_table.h"
#include "io/pose_files.h"
#include "io/result_files.h"

namespace cairn {
namespace {

// Shows the progress of `work`. SIGINT and SIGTERM end it by an exception, so nothing is left over.
void WithProgress(const std::function<void(const ProgressSink&)>& work) {
  CatchStopSignals();
  Progress progress(100, "per cent");
  work([&](double share) {
    if (IsStopRequested()) throw Error("stopped; nothing was written", Error::Kind::kSystem);
    progress.Show(static_cast<size_t>(100 * share));
  });
}

struct RefineArguments {
  std::string map;
  InputArguments input;
  OutputArguments output;
};

void RefineCommand(const RefineArguments& arguments) {
  const Path map = MapPath(arguments.map);
  const Options options = OptionsFor(map, arguments.input);
  const std::unique_ptr<Recording> recording = arguments.input.Open(options);
  const RunOutput output("refine", arguments.output, {map}, RunOutput::Use::kMake);
  SlamResult result;
  output.Begin(options, [&] {
    WholeFile imu_poses(output.map_file().parent_path() / "poses_imu_tum.txt");
    WithProgress([&](const ProgressSink& progress) {
      result = RefineMap(
          map, *recording, output.map_file(), options, progress,
          [&](double time_s, const Pose& pose) { imu_poses.Write(TumRow(time_s, pose)); });
    });
    if (result.imu) imu_poses.Finish();
  });
  std::vector<Pose> reference = ReferenceIfReadable(*recording);
  reference.resize(std::min(reference.size(), result.scans.size()));
  output.Write(result, {fmt::format("{}: {}", arguments.input.input, recording->description()),
                        recording->camera_from_lidar(), reference, recording.get()});
}

struct ImportArguments {
  std::string cloud;
  OptionArguments options;
  OutputArguments output;
};

void Import(const ImportArguments& arguments) {
  const Options options = arguments.options.ReadOptions();
  const RunOutput output("import", arguments.output, {}, RunOutput::Use::kMake);
  MapInfo info;
  output.Begin(options, [&] {
    WithProgress([&](const ProgressSink& progress) {
      info = ImportCloud(arguments.cloud, output.map_file(), options, progress);
    });
  });
  Say(fmt::format("Imported {} cells, with {} viewpoints, to {}", info.cells, info.nodes,
                  output.map_file().string()));
}

struct EditArguments {
  std::string map;
  std::vector<std::string> remove_loops;
  std::vector<std::string> add_loops;
  bool level = false;
  std::optional<std::string> move;
  std::optional<std::string> crop;
  OptionArguments options;
  OutputArguments output;
};

std::vector<std::pair<size_t, size_t>> ParseLoops(std::span<const std::string> texts) {
  std::vector<std::pair<size_t, size_t>> loops;
  for (std::string text : texts) {
    const std::string given = text;
    std::ranges::replace(text, ':', ',');
    const std::vector<double> scans = ParseNumbers(text).value_or(std::vector<double>());
    const auto is_scan = [](double scan) {
      return scan >= 0 && scan < 1e12 && scan == std::floor(scan);
    };
    if (scans.size() != 2 || !std::ranges::all_of(scans, is_scan))
      throw Error(fmt::format("'{}' is no loop; name its two scans, as in 1570,120", given));
    loops.emplace_back(scans[0], scans[1]);
  }
  return loops;
}

void Edit(const EditArguments& arguments) {
  const Path map = MapPath(arguments.map);
  const Options options = OptionsFor(map, arguments.options);
  const MapEdits edits{ParseLoops(arguments.remove_loops), ParseLoops(arguments.add_loops),
                       arguments.level, arguments.move ? ParsePose(*arguments.move) : std::nullopt,
                       ParseRegion(arguments.crop)};
  if (arguments.move && !edits.move)
    throw Error(fmt::format("--move is '{}'; it must be {}", *arguments.move, kPoseForms));
  const RunOutput output("edit", arguments.output, {map}, RunOutput::Use::kMake);
  EditResult edited;
  output.Begin(options, [&] { edited = EditMap(map, edits, output.map_file(), options); });
  output.Write(edited.result,
               {.input = map.string(), .camera_from_lidar = edited.camera_from_lidar});
}

void DeclareEdit(CLI::App& command, EditArguments& arguments) {
  AddMapArgument(command, arguments.map);
  command.add_option("--remove-loop", arguments.remove_loops, "By its scans, as in loops.csv")
      ->allow_extra_args(false)
      ->type_name("A,B");
  command.add_option("--add-loop", arguments.add_loops, "Between two scans of the same place")
      ->allow_extra_args(false)
      ->type_name("A,B");
  command.add_flag("--level", arguments.level, "Rotate the map until its ground is level");
  command
      .add_option("--move", arguments.move, "The map's pose in the new frame, such as 'x y yaw'")
      ->type_name("POSE");
  command.add_option("--crop", arguments.crop, "Keep 'x0 y0 x1 y1' or 'x0 y0 z0 x1 y1 z1'")
      ->type_name("BOX");
  arguments.options.AddOptionsTo(command);
  arguments.output.AddTo(command);
}

}  // namespace

void AddSurveyCommands(CLI::App& app) {
  AddCommand(
      app, "refine", "Sharpen a map by adjusting all its scans together",
      "cairn refine results/map.cairn drive.bag --out refined",
      [](CLI::App& command, RefineArguments& arguments) {
        AddMapArgument(command, arguments.map);
        arguments.input.AddTo(command);
        arguments.input.AddSemanticsTo(command);
        arguments.output.AddTo(command);
      },
      RefineCommand);
  AddCommand(
      app, "import", "Make a map from another system's cloud", "cairn import site.laz --out site",
      [](CLI::App& command, ImportArguments& arguments) {
        command.add_option("CLOUD", arguments.cloud, ".pcd, .ply, .las or .laz, with z up")
            ->required()
            ->type_name("");
        arguments.options.AddOptionsTo(command);
        arguments.output.AddTo(command);
      },
      Import);
  AddCommand(app, "edit", "Remove or add loops, level, move or crop a copy of a map",
             "cairn edit results/map.cairn --remove-loop 1570,120 --out mended", DeclareEdit, Edit);
}

}  // namespace cairn
