#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "apps/commands.h"
#include "apps/console.h"
#include "io/config.h"

int main(int argc, char** argv) {
  cairn::KeepFreedBlocksUpTo(512 << 10);
  return cairn::RunProgram(argc, argv, [](CLI::App& app) {
    app.name("cairn")->description(
        "Semantic lidar SLAM.\n\n"
        "  cairn demo\n"
        "  cairn run kitti/sequences/00 --out results\n");
    app.set_version_flag("--version", CAIRN_VERSION);
    app.require_subcommand(0, 1);
    cairn::AddRunCommand(app);
    cairn::AddSegmentCommand(app);
    cairn::AddSimilarityCommand(app);
    cairn::AddEvalCommand(app);
    cairn::AddDemoCommand(app);
    cairn::AddSimulateCommand(app);
    CLI::App* train = app.add_subcommand("train", "Train PointNet++ on labelled scans");
    train->prefix_command()->callback([] { cairn::StartProgram("train", "LibTorch", 1); });
    train->set_help_flag();
    app.add_subcommand("options", "Print every option and its default, as a config file")
        ->callback([] { fmt::print("{}", cairn::ConfigText({})); });
    app.callback([&app] {
      if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
    });
  });
}
