#include "eval/report.h"

#include <algorithm>
#include <bit>
#include <set>

#include "eval/report_clouds.h"
#include "eval/report_codec.h"
#include "eval/report_page.h"
#include "eval/trajectory.h"
#include "graph/pose_graph.h"
#include "io/result_files.h"
#include "util/even_sample.h"

namespace cairn {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kMostLoops = 5000;
constexpr size_t kMostLoopScans = 150;
constexpr size_t kMostMatrixNodes = 400;

// Without a '<', no name in the data can end its element.
std::string DataElement(const std::string& id, const Json& data) {
  std::string text = R"(<script type="application/json" id=")" + id + "\">";
  for (const char c : data.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    c == '<' ? text += "\\u003c" : text += c;
  }
  return text + "</script>\n";
}

std::vector<double> ToTheCentimetre(const Eigen::Vector3d& metres) {
  const Eigen::Array3d rounded = (100 * metres).array().round() / 100;
  return {rounded.begin(), rounded.end()};
}

Json ListOf(std::span<const MapObject> all) {
  Json list = Json::array();
  for (const MapObject& object : all) {
    list.push_back({{"kind", object.kind},
                    {"centre", ToTheCentimetre(object.centre)},
                    {"size", ToTheCentimetre(object.size)},
                    {"yaw", std::round(100 * object.yaw) / 100}});
  }
  return list;
}

// Where odometry alone has the query. A break between the two leaves that unknown.
std::optional<Pose> OdometryOf(std::span<const Node> nodes, size_t query, size_t match) {
  const auto node_at = [&](size_t scan) {
    return std::ranges::lower_bound(nodes, scan, {}, &Node::scan);
  };
  const auto newer = node_at(query);
  const auto older = node_at(match);
  if (std::max(newer, older) == nodes.end() || newer->piece != older->piece) return {};
  return older->odom_from_node.inverse() * newer->odom_from_node;
}

}  // namespace

Report::Report(const std::string& command, const std::string& input, const Json& summary)
    : data_({{"command", command},
             {"input", input},
             {"summary", summary},
             {"classes", Json::array()},
             {"loops", Json::array()},
             {"fixes", Json::array()},
             {"breaks", Json::array()}}) {}

void Report::SetScans(std::span<const ScanResult> scans, std::span<const Pose> reference) {
  for (const ScanResult& scan : scans) AddScan(scan);
  if (reference.empty()) return;
  SetReference(reference,
               Alignment(reference, PosesOf(scans, &ScanResult::map_from_scan)).inverse());
}

void Report::AddMap(const Path& map_file, bool has_scans) {
  const Map map(map_file);
  map_.emplace(map_file);
  nodes_ = map_->file().ReadNodes();
  data_["map_file"] = map_file.string();
  first_scan_.reset();
  if (has_scans) first_scan_ = map_->file().CountScans() - track_.scans();
  NameClasses(map.Classes());
  AddBreaks();
  AddFixes();

  const std::vector<size_t> nodes = map.NodeScans();
  if (nodes.empty()) return;
  const Eigen::MatrixXf similarity = map.NodeSimilarity(kMostMatrixNodes);
  const std::vector<size_t> scans = EvenSample(nodes, similarity.rows());
  MatrixPreview preview(scans.size(), scans.size());
  for (Eigen::Index row = 0; row < similarity.rows(); ++row) {
    for (Eigen::Index column = 0; column < similarity.cols(); ++column)
      preview.Add(row, column, similarity(row, column));
  }
  SetMatrix(preview, scans);
  for (const size_t scan : scans)
    data_["matrix"]["poses"].push_back(NumbersOf(map_->MapFromScan(scan)));
}

void Report::AddBreaks() {
  if (!first_scan_) return;
  const std::vector<size_t> parts =
      PoseGraph(map_->graph().map_from_nodes, map_->graph().edges).Parts(/*across_gaps=*/false);
  for (size_t node = 1; node < nodes_.size(); ++node) {
    if (nodes_[node].piece != node || nodes_[node].scan <= *first_scan_) continue;
    data_["breaks"].push_back(
        {{"scan", nodes_[node].scan - *first_scan_}, {"is_tied", parts[node] != node}});
  }
}

void Report::AddFixes() {
  constexpr size_t kMostFixes = 10000;
  const MapGraph& graph = map_->graph();
  const PoseGraph::EarthFrames earth =
      PoseGraph(graph.map_from_nodes, graph.edges, graph.fixes).FitToEarth();
  for (size_t i = 0; i < graph.fixes.size(); i += graph.fixes.size() / kMostFixes + 1) {
    const NodeFix& fix = graph.fixes[i];
    if (!earth.earth_from_map[fix.node]) continue;
    data_["fixes"].push_back(
        {{"position", ToTheCentimetre(earth.earth_from_map[fix.node]->inverse() * fix.in_earth)},
         {"antenna", ToTheCentimetre(graph.map_from_nodes[fix.node] * fix.antenna)},
         {"sigma_m", fix.sigma_m}});
  }
}

void Report::NameClasses(std::span<const std::pair<uint16_t, std::string>> names) {
  for (const auto& [id, name] : names)
    data_["classes"].push_back({{"name", name}, {"colour", ColourOf(id)}});
}

void Report::AddCloud(size_t scan, const Pose& map_from_scan, std::span<const ScanPoint> points) {
  clouds_.push_back(CloudElement(
      {scan, map_from_scan, {points.begin(), points.end()}, points.size()}, kUsualPointsPerCloud));
}

void Report::SetLoops(std::span<const Loop> loops, const std::function<Pose(size_t)>& map_from_scan,
                      const Recording* recording, std::chrono::duration<double> run) {
  std::vector<Loop> shown;
  for (size_t i = 0; i < loops.size(); i += loops.size() / kMostLoops + 1) {
    const Loop& loop = shown.emplace_back(loops[i]);
    const Pose map_from_query = map_from_scan(loop.query);
    const Pose map_from_match = map_from_scan(loop.match);
    const size_t first = first_scan_.value_or(0);
    const std::optional<Pose> odometry =
        map_ ? OdometryOf(nodes_, first + loop.query, first + loop.match)
             : map_from_match.inverse() * map_from_query;
    data_["loops"].push_back({{"query", loop.query},
                              {"match", loop.match},
                              {"evidence", loop.evidence},
                              {"map_from_query", NumbersOf(map_from_query)},
                              {"map_from_match", NumbersOf(map_from_match)},
                              {"measured", NumbersOf(loop.match_from_query)},
                              {"odometry", odometry ? Json(NumbersOf(*odometry)) : Json()}});
  }
  if (recording != nullptr) ReadLoopScans(shown, *recording, run / 100);
}

void Report::ReadLoopScans(std::span<const Loop> loops, const Recording& recording,
                           std::chrono::duration<double> allowed) {
  const auto deadline = std::chrono::steady_clock::now() + allowed + std::chrono::milliseconds(20);
  const size_t first = first_scan_.value_or(0);
  std::set<size_t> done;  // In the map's numbers.
  if (map_) {
    for (const size_t node : map_->file().NodesWithPoints()) done.insert(nodes_[node].scan);
  }
  const size_t most = done.size() + kMostLoopScans;
  Scan scan;
  for (size_t step = std::bit_ceil(loops.size()); step > 0; step /= 2) {
    for (size_t i = 0; i < loops.size(); i += step) {
      for (const size_t index : {loops[i].match, loops[i].query}) {
        if (!done.insert(first + index).second || recording.Read(index, scan)) continue;
        ReportCloud cloud{.scan = first + index, .is_drawn = false};
        for (const Eigen::Vector3f& point : scan.points) {
          if (point.allFinite()) cloud.points.push_back({point});
        }
        cloud.own = cloud.points.size();
        clouds_.push_back(CloudElement(cloud, kUsualPointsPerCloud / 2));
      }
      if (done.size() >= most || std::chrono::steady_clock::now() > deadline) return;
    }
  }
}

void Report::SetMatrix(const MatrixPreview& similarity, std::span<const size_t> scans) {
  data_["matrix"] = {{"scans", std::vector(scans.begin(), scans.end())},
                     {"scores", PackValues(AsBytes(similarity.scores()), sizeof(float))},
                     {"entries", PackValues(AsBytes(similarity.entries()), sizeof(uint32_t))}};
}

// The clouds come last, so that the page can draw while they are still being parsed.
void Report::Write(const Path& path) const {
  Json data = data_;
  data["first_scan"] = first_scan_ ? Json(*first_scan_) : Json();
  if (track_.scans() > 0) data["track"] = track_.Columns();
  WholeFile file(path);
  file.Write(ReportMarkup());
  file.Write(DataElement("data", data) + "<script>");
  file.Write(ReportScript());
  file.Write("</script>\n");
  for (const std::string& cloud : clouds_) file.Write(cloud);
  // A short run in a large map must not take long to report.
  const size_t most_points = first_scan_ ? SIZE_MAX : 150'000 + 1000 * track_.scans();
  if (map_ && !nodes_.empty()) {
    const std::vector<SemanticClass> classes = map_->file().ReadSettings().classes;
    ObjectSweep objects(classes.empty() ? ClassSet::Default() : ClassSet(classes),
                        map_->graph().map_from_nodes);
    WriteMapClouds(*map_, nodes_, most_points, objects, file);
    file.Write(DataElement("objects", ListOf(std::move(objects).Finish())));
  }
  file.Finish();
}

}  // namespace cairn
