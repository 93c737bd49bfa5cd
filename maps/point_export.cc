#include "maps/point_export.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/number_table.h"

namespace cairn {
namespace {

Label LabelNamed(const std::vector<SemanticClass>& classes, const std::string& word) {
  if (classes.empty()) throw Error("the map has no classes to choose from");
  const std::vector<std::string_view> wanted = SplitFields(word);
  const std::string name = Lowercase(fmt::to_string(fmt::join(wanted, " ")));
  if (name == "0" || name == "unlabelled") return kAnyClass;
  std::string known;
  for (size_t label = 0; label < classes.size(); ++label) {
    const auto is_named = [&](uint16_t id) { return std::to_string(id) == name; };
    if (Lowercase(classes[label].name) == name || std::ranges::any_of(classes[label].ids, is_named))
      return label;
    known += fmt::format("{} ({}), ", classes[label].name, classes[label].ids.front());
  }
  throw Error(fmt::format("the map has no class '{}'; it has {}unlabelled (0)", word, known));
}

}  // namespace

Selection::Selection(const SavedMap& map, const ExportOptions& options) : region_(options.region) {
  if (options.classes.empty()) labels_.set();
  for (const std::string& word : options.classes)
    labels_.set(LabelNamed(map.settings.classes, word));
}

bool Selection::Takes(const Eigen::Vector3d& position, Label label) {
  const bool takes = labels_[label] && (!region_ || region_->contains(position));
  has_taken_ |= takes;
  return takes;
}

void Selection::RequireAny() const {
  if (has_taken_ || (labels_.all() && !region_)) return;
  throw Error(labels_.all() ? "nothing of the map lies in this region"
                            : "the map has nothing of these classes there");
}

PointExport::PointExport(const SavedMap& map, const Path& file, const ExportOptions& options)
    : atlas_(map.atlas),
      classes_(map.classes),
      selection_(map, options),
      is_painted_(options.images) {
  const std::string ending = Lowercase(file.extension());
  if (options.mesh) {
    if (ending != ".ply") throw FileError(file, "must end in .ply for a mesh");
    mesher_.emplace(options.voxel_m == 0 ? std::max(0.1, map.settings.point_voxel_m)
                                         : options.voxel_m);
    cloud_.emplace(file, std::vector<std::string>(), map.IsFarFromOrigin());
  } else if (ending == ".pcd" || ending == ".ply") {
    cloud_.emplace(file, std::vector<std::string>{"intensity"}, map.IsFarFromOrigin());
  } else if (ending == ".las" || ending == ".laz") {
    las_.emplace(file, classes_, ChooseCrs(), is_painted_);
  } else {
    throw FileError(
        file,
        "must end in .pcd, .ply, .las or .laz, or in .yaml for a map's obstacles, or in .csv or "
        ".geojson for its objects");
  }
}

std::string PointExport::ChooseCrs() {
  std::string crs = ReadCrs(atlas_.file().path());
  if (!crs.empty()) return crs;
  earth_ = atlas_.graph().FitToEarth();
  if (earth_.fixes_used == 0 ||
      !std::ranges::all_of(earth_.earth_from_map, &std::optional<Pose>::has_value)) {
    return "";
  }
  return zone_.emplace(*earth_.earth_from_map[0] * atlas_.MapFromScan(0).translation()).Wkt();
}

void PointExport::Add(std::span<const PlacedPoint> points, const Route& route) {
  chosen_.clear();
  for (const PlacedPoint& point : points) {
    if (selection_.Takes(point.position, point.label)) chosen_.push_back(point);
  }
  if (mesher_) return mesher_->Add(chosen_, route);
  if (zone_) {
    const size_t node = *atlas_.NodeNear(Pose(Eigen::Translation3d(route.front())), INFINITY);
    const Pose& earth_from_map = *earth_.earth_from_map[node];
    const Eigen::Affine3d grid_from_map =
        zone_->GridFromEarth(earth_from_map * route.front()) * earth_from_map;
    for (PlacedPoint& point : chosen_) point.position = grid_from_map * point.position;
  }
  if (las_) return las_->Add(chosen_);
  for (const PlacedPoint& point : chosen_) {
    const uint16_t id = classes_.IdOf(point.label);
    cloud_->Add(point.position, {&point.intensity, 1}, id,
                is_painted_ ? point.ColourOrGrey() : ColourOf(id));
  }
}

void PointExport::Finish() {
  selection_.RequireAny();
  if (las_) return las_->Finish();
  if (mesher_) mesher_->WriteTo(*cloud_, classes_, is_painted_);
  cloud_->Finish();
}

}  // namespace cairn
