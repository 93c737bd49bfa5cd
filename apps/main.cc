#include <fmt/format.h>

#include <array>

#include "apps/arguments.h"
#include "apps/commands.h"
#include "apps/console.h"
#include "apps/export_command.h"
#include "io/config.h"

namespace cairn {
namespace {

struct Program {
  const char* name;
  const char* purpose;
  const char* needs;
};

constexpr std::array<Program, 4> kPrograms = {
    {{"ros1", "Map or localize live, as a ROS 1 node", "roscpp"},
     {"ros2", "Map or localize live, as a ROS 2 node", "Cyclone DDS"},
     {"fleet", "Map many recordings on a cluster, and merge the maps", "Python and Dask"},
     {"train", "Train PointNet++ on labelled scans", "LibTorch"}}};

void Declare(CLI::App& app) {
  app.name("cairn")->description(
      "Semantic lidar SLAM.\n\n"
      "  cairn demo\n"
      "  cairn run kitti/sequences/00 --out results\n"
      "  cairn localize results/map.cairn today.bag --out today\n"
      "  cairn export results/map.cairn nav2.yaml\n");
  app.set_version_flag("--version", CAIRN_VERSION);
  app.require_subcommand(0, 1);
  AddRunCommands(app);
  AddMapCommands(app);
  AddExportCommand(app);
  AddSurveyCommands(app);
  AddViewCommand(app);
  AddSegmentCommand(app);
  AddSimilarityCommand(app);
  AddEvalCommand(app);
  AddDemoCommand(app);
  AddSimulateCommand(app);
  for (const Program& program : kPrograms) {
    CLI::App* command = app.add_subcommand(program.name, program.purpose);
    command->preparse_callback([program](size_t /*words*/) {
      if (program.name == std::string_view("train") && HasFlag("--depth"))
        StartProgram("depth", "LibTorch and OpenCV");
      StartProgram(program.name, program.needs, 1);
    });
  }
  app.add_subcommand("depth", "Give each image's depth, and fuse them")
      ->preparse_callback([](size_t /*words*/) { StartProgram("depth", "LibTorch and OpenCV"); });
  app.add_subcommand("options", "Print every option and its default, as a config file")
      ->callback([] { fmt::print("{}", ConfigText({})); });
  app.callback([&app] {
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
  });
}

}  // namespace
}  // namespace cairn

// Ceres links the system's BLAS, which Cairn never calls. If that is OpenBLAS, it has started a
// thread for each core, and they spin for a tenth of a second.
extern "C" [[gnu::weak]] int blas_thread_shutdown_();

int main(int argc, char** argv) {
  if (blas_thread_shutdown_ != nullptr) blas_thread_shutdown_();
  cairn::KeepFreedBlocksUpTo(2 << 20);
  return cairn::RunProgram(argc, argv, cairn::Declare);
}
