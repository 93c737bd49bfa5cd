#include <fmt/format.h>

#include <array>
#include <utility>

#include "apps/arguments.h"
#include "apps/commands.h"
#include "apps/console.h"
#include "apps/view_arguments.h"
#include "eval/report.h"
#include "io/number_table.h"
#include "io/result_files.h"
#include "loop/atlas.h"

namespace cairn {
namespace {

void WritePage(const Path& map, const Path& page) {
  const Atlas atlas(MapFile::Open(map));
  Report report("view", map.string(), {{"version", CAIRN_VERSION}});
  std::array<size_t, 4> by_state{};
  double travel_m = 0;
  const SlamResult result = atlas.Result(0, [&](size_t /*index*/, const ScanResult& scan) {
    report.AddScan(scan);
    ++by_state[std::to_underlying(scan.state)];
    travel_m = scan.travel_m;
  });
  report.AddFigures({{"scans", atlas.scans().size()},
                     {"travel_m", travel_m},
                     {"nodes", result.nodes},
                     {"loops", result.loops.size()}});
  for (size_t state = 0; state < by_state.size(); ++state)
    report.AddFigures({{NameOf(static_cast<TrackingState>(state)), by_state[state]}});
  report.AddMap(map, /*has_scans=*/true);
  report.SetLoops(result.loops, [&](size_t scan) { return atlas.MapFromScan(scan); }, nullptr, {});
  report.Write(page);
}

void ViewMap(const ViewArguments& arguments) {
  if (arguments.html.empty()) StartProgram("view", "Open3D", 1);
  const Path page = arguments.html;
  if (const std::string ending = Lowercase(page.extension()); ending != ".html" && ending != ".htm")
    throw FileError(page, "must end in .html");
  if (exists(page) && !arguments.overwrite)
    throw FileError(page, "exists already; --overwrite replaces it");
  WritePage(MapPath(arguments.map), page);
  Say(fmt::format("Wrote {}; it needs no other file and no network.", page.string()));
}

}  // namespace

void AddViewCommand(CLI::App& app) {
  AddCommand(
      app, "view", "Show a map, or a run in progress, in 3D; or write it as a web page",
      "cairn view results/map.cairn --html map.html",
      [](CLI::App& command, ViewArguments& arguments) { arguments.AddTo(command); }, ViewMap);
}

}  // namespace cairn
