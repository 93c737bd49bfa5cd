#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <string_view>

#include "apps/commands.h"
#include "apps/console.h"
#include "io/config.h"

namespace cairn {
namespace {

// A command that needs a heavy library is a program of its own, `cairn-NAME` beside this one.
void AddProgram(CLI::App& app, const std::string& name, const std::string& purpose,
                const std::string& needs) {
  CLI::App* command = app.add_subcommand(name, purpose)->prefix_command();
  command->set_help_flag();
  command->callback([=] {
    std::vector<std::string> words = command->remaining();
    const Path self = read_symlink(Path("/proc/self/exe"));
    words.insert(words.begin(), self.parent_path() / ("cairn-" + name));
    std::vector<char*> argv(words.size() + 1, nullptr);
    for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
    execv(argv.front(), argv.data());
    throw FileError(
        words.front(),
        fmt::format("cannot be started; it needs {}, and scripts/build builds it", needs),
        Error::Kind::kSystem);
  });
}

}  // namespace
}  // namespace cairn

int main(int argc, char** argv) {
  return cairn::RunProgram(argc, argv, [](CLI::App& app) {
    app.name("cairn")->description(
        "Semantic lidar SLAM.\n\n"
        "  cairn demo\n"
        "  cairn run kitti/sequences/00 --out results\n");
    app.set_version_flag("--version", CAIRN_VERSION);
    app.require_subcommand(0, 1);
    cairn::AddRunCommand(app);
    cairn::AddSegmentCommand(app);
    cairn::AddEvalCommand(app);
    cairn::AddDemoCommand(app);
    cairn::AddSimulateCommand(app);
    cairn::AddProgram(app, "train", "Train PointNet++ on labelled scans", "LibTorch");
    app.add_subcommand("options", "Print every option and its default, as a config file")
        ->callback([] { fmt::print("{}", cairn::ConfigText({})); });
    app.callback([&app] {
      if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
    });
  });
}
