// `cairn merge` and `cairn info`.

#include <fmt/format.h>

#include "apps/commands.h"
#include "apps/console.h"
#include "apps/run_output.h"
#include "cairn/map.h"
#include "io/number_table.h"
#include "ndt/downsampled_scan.h"

namespace cairn {
namespace {

using Json = nlohmann::ordered_json;

struct MergeArguments {
  std::vector<std::string> maps;
  OptionArguments options;
  OutputArguments output;
};

void Merge(const MergeArguments& arguments) {
  const Options options = arguments.options.ReadOptions();
  std::vector<Path> maps;
  maps.reserve(arguments.maps.size());
  for (const std::string& map : arguments.maps) maps.push_back(MapPath(map));
  const RunOutput output("merge", arguments.output, maps, RunOutput::Use::kMake);
  MergeResult merged;
  output.Begin(options, [&] { merged = MergeMaps(maps, output.map_file(), options); });
  Json apart = Json::array();
  for (size_t i = 0; i < maps.size(); ++i) {
    if (merged.groups[i] == 0) continue;
    apart.push_back(maps[i].string());
    Warn(
        fmt::format("{} does not connect with {}; it is set down beside it{}", maps[i].string(),
                    maps[0].string(),
                    merged.groups[i] == i ? "" : ", joined to " + maps[merged.groups[i]].string()));
  }
  output.Write(merged.result, {.input = fmt::format("{} maps", maps.size()),
                               .camera_from_lidar = merged.camera_from_lidar,
                               .figures = {{"unconnected", apart}}});
}

Json Describe(const Map& map) {
  const MapInfo info = map.Describe();
  const Eigen::Vector3d extent = info.scans > 0 ? info.bounds.sizes() : Eigen::Vector3d(0, 0, 0);
  return {{"kind", "a map"},
          {"format", info.version},
          {"scans", info.scans},
          {"travel_m", info.travel_m},
          {"extent_m", {extent.x(), extent.y(), extent.z()}},
          {"nodes", info.nodes},
          {"loops", info.loops},
          {"parts", info.parts},
          {"cells", info.cells},
          {"cell_m", info.cell_m},
          {"points", info.points},
          {"point_voxel_m", info.point_voxel_m},
          {"classes", info.classes}};
}

Json Describe(const Recording& recording) {
  Scan scan;
  ReadOrReport(recording, 0, scan);
  const double start_s = scan.time_s;
  ReadOrReport(recording, recording.size() - 1, scan);
  const double end_s = scan.time_s;
  ReadOrReport(recording, recording.size() / 2, scan);
  const Sweep sweep = MeasureSweep(scan.point_times_s);
  return {{"kind", recording.description()},
          {"scans", recording.size()},
          {"start_s", start_s},
          {"duration_s", end_s - start_s},
          {"points_per_scan", scan.points.size()},
          {"intensity", !scan.intensities.empty()},
          {"sweep_s", sweep.end_s - sweep.start_s},
          {"imu", !scan.imu.empty()},
          {"prior", scan.prior.has_value()},
          {"mounting", scan.base_from_lidar.has_value()},
          {"reference_poses", !ReferenceIfReadable(recording).empty()}};
}

void Info(const InputArguments& arguments) {
  const Path path = MapPath(arguments.input);
  const bool is_map = Lowercase(path.extension()) == ".cairn" || Map::IsMap(path);
  PrintFigures(is_map ? Describe(Map(path)) : Describe(*arguments.Open(arguments.ReadOptions())));
}

}  // namespace

void AddMapCommands(CLI::App& app) {
  AddCommand(
      app, "merge", "Join maps by their loops", "cairn merge a/map.cairn b/map.cairn --out both",
      [](CLI::App& command, MergeArguments& arguments) {
        command.add_option("MAP", arguments.maps, "The first gives the frame")
            ->required()
            ->type_name("");
        arguments.options.AddOptionsTo(command);
        arguments.output.AddTo(command);
      },
      Merge);
  AddCommand(
      app, "info", "Describe a map or a recording", "cairn info drive.bag",
      [](CLI::App& command, InputArguments& arguments) { arguments.AddTo(command); }, Info);
}

}  // namespace cairn
