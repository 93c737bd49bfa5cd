#include "apps/export_command.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "apps/arguments.h"
#include "apps/console.h"

namespace cairn {
namespace {

struct ExportArguments {
  std::string map;
  std::string file;
  ExportOptions options;
  std::optional<std::string> region;
  InputArguments from;
  std::string image_topic;
  ImageDecoder decode = nullptr;
  bool overwrite = false;
};

void ExportFromRecording(const ExportArguments& arguments, const Path& map_file,
                         ExportOptions export_options) {
  const Options options = OptionsFor(map_file, arguments.from);
  const std::unique_ptr<Recording> recording = arguments.from.Open(options);
  const std::unique_ptr<CameraStream> camera =
      CameraStream::Open(*recording, arguments.image_topic);
  if (camera && arguments.decode == nullptr)
    StartProgram("camera", "OpenCV to colour the points, unless --image-topic is none");
  size_t images = 0;
  if (camera) {
    export_options.images = [&](size_t scan, double time_s) -> std::optional<Image> {
      const std::optional<EncodedImage> image = camera->Nearest(scan, time_s);
      images += image ? 1 : 0;
      return image ? std::optional(arguments.decode(*image)) : std::nullopt;
    };
  }
  Progress progress(100, "per cent");
  ExportRecording(map_file, *recording, arguments.file, export_options, options,
                  [&](double share) { progress.Show(static_cast<size_t>(100 * share)); });
  if (camera && images == 0) Warn("No image has a scan's name or time, so the points are grey.");
}

void Export(const ExportArguments& arguments) {
  const Path map_file = MapPath(arguments.map);
  const Map map(map_file);
  const Path file = arguments.file;
  ExportOptions export_options = arguments.options;
  export_options.region = ParseRegion(arguments.region);
  std::vector<std::string> names;
  std::vector<Path> unfinished;
  for (const Path& path : map.ExportedFiles(file)) {
    if (!arguments.overwrite && exists(path))
      throw FileError(path, "exists; choose another name or --overwrite");
    names.push_back(path.string());
    for (const char* ending : {".partial", ".las.partial", ".las.partial.partial"})
      unfinished.push_back(Path(path) += ending);
  }
  PrepareOutput(absolute(file).parent_path(), {}, true);
  RemoveOnStop(unfinished);
  if (arguments.from.input.empty()) {
    map.Export(file, export_options);
  } else {
    ExportFromRecording(arguments, map_file, export_options);
  }
  std::erase_if(names, [](const std::string& name) { return !exists(Path(name)); });
  Say(fmt::format("Exported to {}", fmt::join(names, ", ")));
}

void DeclareExport(CLI::App& command, ExportArguments& arguments) {
  ExportOptions& options = arguments.options;
  AddMapArgument(command, arguments.map);
  command
      .add_option(
          "FILE", arguments.file,
          ".pcd, .ply, .las, .laz, .yaml with its .pgm, or .csv or .geojson for the objects")
      ->required()
      ->type_name("");
  command
      .add_option("--voxel", options.voxel_m,
                  "The points' spacing (as stored), or the pixel's size (0.1)")
      ->type_name("METRES");
  command.add_flag("--cells", options.cells, "The NDT cells in place of the points");
  command.add_flag("--mesh", options.mesh, "Triangles in place of the points, as .ply");
  command.add_option("--classes", options.classes, "Only these, by name or id")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B");
  command.add_option("--region", arguments.region, "Only 'x0 y0 x1 y1' or 'x0 y0 z0 x1 y1 z1'")
      ->type_name("BOX");
  command.add_option("--min-height", options.min_height_m, "Anything lower is driven over (0.25)")
      ->type_name("METRES");
  command.add_option("--max-height", options.max_height_m, "Anything higher is driven under (2)")
      ->type_name("METRES");
  command.add_flag("--overwrite", arguments.overwrite, "Replace FILE");
  command.option_defaults()->group("From the recording");
  CLI::Option* from =
      command.add_option("--from", arguments.from.input, "Every point of the map's recording")
          ->type_name("INPUT");
  const size_t own = command.get_options().size();
  arguments.from.AddTo(command);
  arguments.from.AddSemanticsTo(command);
  command
      .add_option("--image-topic", arguments.image_topic,
                  "The images that colour the points, or none")
      ->type_name("NAME");
  command.remove_option(command.get_option("INPUT"));
  const std::vector<CLI::Option*> all = command.get_options();
  for (CLI::Option* option : std::span(all).subspan(own)) option->needs(from);
}

}  // namespace

void AddExportCommand(CLI::App& app, ImageDecoder decode) {
  const auto declare = [decode](CLI::App& command, ExportArguments& arguments) {
    arguments.decode = decode;
    DeclareExport(command, arguments);
  };
  AddCommand(app, "export", "Write a map as a cloud, a mesh, cells or objects, or for Nav2",
             "cairn export results/map.cairn town.laz --voxel 0.5", declare, Export);
}

}  // namespace cairn
