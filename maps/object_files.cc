#include "maps/object_files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "geometry/lie.h"
#include "graph/earth.h"
#include "io/number_table.h"
#include "maps/object_finder.h"
#include "maps/point_export.h"

namespace cairn {
namespace {

constexpr std::string_view kObjectColumns = "id,class,x,y,z,length,width,height,yaw,points";

std::string ObjectRow(size_t id, const MapObject& object) {
  return fmt::format("{},{},{:.3f},{:.2f},{:.3f},{}", id, object.kind,
                     fmt::join(object.centre, ","), fmt::join(object.size, ","), object.yaw,
                     object.points);
}

// RFC 7946. All its text is Cairn's own, so nothing needs escaping.
std::string GeoJson(const Atlas& atlas, const PoseGraph::EarthFrames& earth,
                    std::span<const MapObject> objects) {
  std::vector<std::string> features;
  for (size_t id = 0; id < objects.size(); ++id) {
    const MapObject& object = objects[id];
    const std::optional<Pose>& earth_from_map =
        earth.earth_from_map[*atlas.NodeNear(Pose(Eigen::Translation3d(object.centre)), INFINITY)];
    if (!earth_from_map) continue;
    const Eigen::Vector3d in_earth = *earth_from_map * object.centre;
    const Eigen::Vector3d geodetic = Geodetic(in_earth);
    const Eigen::Vector3d along = (EarthFromLocal(in_earth).inverse() * *earth_from_map).linear() *
                                  Eigen::Vector3d(std::cos(object.yaw), std::sin(object.yaw), 0);
    features.push_back(fmt::format(
        R"({{"type":"Feature","id":{},"geometry":{{"type":"Point","coordinates":[{:.8f},{:.8f},{:.2f}]}},)"
        R"("properties":{{"class":"{}","length":{:.2f},"width":{:.2f},"height":{:.2f},)"
        R"("bearing_deg":{:.1f}}}}})",
        id, geodetic[1], geodetic[0], geodetic[2], object.kind, object.size.x(), object.size.y(),
        object.size.z(), std::fmod(std::atan2(along.x(), along.y()) / kDegree + 180, 180)));
  }
  return fmt::format("{{\"type\":\"FeatureCollection\",\"features\":[\n{}\n]}}\n",
                     fmt::join(features, ",\n"));
}

}  // namespace

std::vector<MapObject> ObjectsOf(const SavedMap& map, const ExportOptions& options) {
  if (map.settings.classes.empty())
    throw FileError(map.atlas.file().path(), "has no classes, so it has no objects");
  if (map.atlas.nodes().empty()) return {};
  Selection selection(map, {.classes = options.classes});
  ObjectFinder finder(map.classes, map.atlas.MapFromScan(0).translation());
  map.ReadPoints(0, [&](std::span<const PlacedPoint> points, const Route& /*route*/) {
    for (const PlacedPoint& point : points) {
      if (selection.Takes(point.position, point.label)) finder.Add(point.position, point.label);
    }
  });
  std::vector<MapObject> objects;
  for (const FoundObject& found : finder.Find()) {
    if (!options.region || options.region->contains(found.object.centre))
      objects.push_back(found.object);
  }
  return objects;
}

void WriteObjects(const SavedMap& map, const Path& file, const ExportOptions& options) {
  if (Lowercase(file.extension()) == ".geojson") {
    const PoseGraph::EarthFrames earth = map.atlas.graph().FitToEarth();
    if (earth.fixes_used == 0)
      throw FileError(file, "needs a map that GNSS fixes have georeferenced; .csv does not");
    return WriteFile(file, GeoJson(map.atlas, earth, ObjectsOf(map, options)));
  }
  std::string text = fmt::format("{}\n", kObjectColumns);
  size_t id = 0;
  for (const MapObject& object : ObjectsOf(map, options)) text += ObjectRow(id++, object) + '\n';
  WriteFile(file, text);
}

void WriteChanges(const Path& file, std::span<const ObjectChange> changes) {
  std::string text = fmt::format("{},change,visit\n", kObjectColumns);
  size_t id = 0;
  for (const auto& [object, has_appeared, visit] : changes)
    text += fmt::format("{},{},{}\n", ObjectRow(id++, object), has_appeared ? "appeared" : "went",
                        visit);
  WriteFile(file, text);
}

}  // namespace cairn
