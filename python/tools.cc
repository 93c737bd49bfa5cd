// Single stages, and saved maps.

#include "cairn/map.h"
#include "cairn/places.h"
#include "cairn/registration.h"
#include "cairn/segmenter.h"
#include "python/bindings.h"

namespace cairn {
namespace {

using Path = std::filesystem::path;

// Calls `work` with two scans and the options.
template <class Work>
auto OnPair(const py::object& first, const py::object& second, const py::object& options,
            const Work& work) {
  std::array<Scan, 2> made;
  const Scan& a = ScanOf(first, made[0]);
  const Scan& b = ScanOf(second, made[1]);
  return WithoutGil([&, chosen = OptionsOf(options)] { return work(a, b, chosen); });
}

py::tuple Segment(const Segmenter& segmenter, const py::object& points) {
  Scan made;
  const Scan& scan = ScanOf(points, made);
  const Segmentation found = WithoutGil([&] { return segmenter.Segment(scan); });
  return py::make_tuple(ArrayOf(found.ids), ArrayOf(found.confidences));
}

py::array_t<float> Describe(const py::object& points, const py::object& options) {
  Scan made;
  const Scan& scan = ScanOf(points, made);
  return ArrayOf(
      WithoutGil([&, chosen = OptionsOf(options)] { return DescribePlace(scan, chosen); }));
}

// A Map that remembers its file.
struct NamedMap : Map {
  explicit NamedMap(Path file) : Map(file), path(std::move(file)) {}

  Path path;
};

Scan PointsOf(const NamedMap& map, double voxel_m, const Eigen::Vector3d& origin) {
  Scan cloud;
  map.ReadPoints(
      voxel_m,
      [&](std::span<const MapPoint> points) {
        for (const auto& [position, intensity, label] : points) {
          cloud.points.push_back(position);
          cloud.intensities.push_back(intensity);
          cloud.labels.push_back(label);
        }
      },
      origin);
  return cloud;
}

py::tuple CellsOf(const NamedMap& map, const Eigen::Vector3d& origin) {
  std::vector<float> means;
  std::vector<float> covariances;
  std::vector<uint16_t> labels;
  WithoutGil([&] {
    map.ReadCells(
        [&](std::span<const MapCell> cells) {
          for (const MapCell& cell : cells) {
            means.insert(means.end(), cell.mean.begin(), cell.mean.end());
            covariances.insert(covariances.end(), cell.covariance.data(),
                               cell.covariance.data() + 9);
            labels.push_back(cell.label);
          }
        },
        origin);
  });
  return py::make_tuple(ArrayOf(means).attr("reshape")(-1, 3),
                        ArrayOf(covariances).attr("reshape")(-1, 3, 3), ArrayOf(labels));
}

using Corners = std::optional<std::vector<double>>;
using ScanPairs = std::vector<std::pair<size_t, size_t>>;

std::optional<Eigen::AlignedBox3d> BoxOf(const Corners& corners) {
  return corners ? std::optional(RegionOf(*corners)) : std::nullopt;
}

// Lets Ctrl-C end long work.
void CheckSignals(double /*share*/) {
  const py::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

void ExportTo(const NamedMap& map, const Path& file, double voxel, bool cells, double min_height,
              double max_height, bool mesh, const std::vector<py::object>& classes,
              const Corners& region, const Recording* recording, const py::object& options) {
  ExportOptions what{voxel, cells, min_height, max_height, mesh, {}, BoxOf(region)};
  for (const py::object& name : classes) what.classes.emplace_back(py::str(name));
  WithoutGil([&, chosen = OptionsOf(options)] {
    if (recording == nullptr) return map.Export(file, what);
    ExportRecording(map.path, *recording, file, what, chosen, CheckSignals);
  });
}

void BindSurvey(py::module_& module) {
  module.def(
      "refine",
      [](const Path& map, const Recording& recording, const Path& map_file,
         const py::object& options) {
        return WithoutGil([&, chosen = OptionsOf(options)] {
          return RefineMap(map, recording, map_file, chosen, CheckSignals);
        });
      },
      "Adjusts all scans of a map's recording together, and builds the map anew.", py::arg("map"),
      py::arg("recording"), py::arg("map_file"), py::arg("options") = py::none());
  module.def(
      "import_cloud",
      [](const Path& cloud, const Path& map_file, const py::object& options) {
        WithoutGil([&, chosen = OptionsOf(options)] {
          ImportCloud(cloud, map_file, chosen, CheckSignals);
        });
      },
      "Makes a map from a .pcd, .ply, .las or .laz cloud, in its own frame.", py::arg("cloud"),
      py::arg("map_file"), py::arg("options") = py::none());
  module.def(
      "edit",
      [](const Path& map, const Path& map_file, const ScanPairs& remove_loops,
         const ScanPairs& add_loops, bool level, const std::optional<Eigen::Matrix4d>& move,
         const Corners& crop, const py::object& options) {
        const MapEdits edits{remove_loops, add_loops, level,
                             move ? std::optional(PoseOf(*move)) : std::nullopt, BoxOf(crop)};
        return WithoutGil([&, chosen = OptionsOf(options)] {
          return EditMap(map, edits, map_file, chosen).result;
        });
      },
      "Writes a copy of a map with these changes, made in this order.", py::arg("map"),
      py::arg("map_file"), py::kw_only(), py::arg("remove_loops") = ScanPairs(),
      py::arg("add_loops") = ScanPairs(), py::arg("level") = false, py::arg("move") = py::none(),
      py::arg("crop") = py::none(), py::arg("options") = py::none());
}

void BindMaps(py::module_& module) {
  using NoGil = py::call_guard<py::gil_scoped_release>;
  const py::tuple zero = py::make_tuple(0.0, 0.0, 0.0);
  const ExportOptions usual;
  py::class_<MapObject>(module, "MapObject", "A pole, sign, tree or vehicle, and its box.")
      .def_readonly("kind", &MapObject::kind)
      .def_readonly("centre", &MapObject::centre)
      .def_readonly("size", &MapObject::size)
      .def_readonly("yaw", &MapObject::yaw)
      .def_readonly("points", &MapObject::points);
  py::class_<ObjectChange>(module, "ObjectChange")
      .def_readonly("object", &ObjectChange::object)
      .def_readonly("has_appeared", &ObjectChange::has_appeared)
      .def_readonly("visit", &ObjectChange::visit);
  module.def(
      "changes",
      [](const Path& map, const std::vector<Path>& parts) { return FindChanges(map, parts); },
      "The objects that appeared and went, in a map that was merged from these or extends them.",
      py::arg("map"), py::arg("parts"), NoGil());
  py::class_<NamedMap>(module, "Map", "A saved map. It is never written to.")
      .def(py::init<const Path&>(), py::arg("path"))
      .def("trajectory", &Map::Trajectory, py::arg("first_scan") = 0, NoGil())
      .def("classes", &Map::Classes, "The id and name of each class.")
      .def("cloud", &PointsOf, "One labelled point per voxel, without what was seen to move.",
           py::arg("voxel") = 0.0, py::arg("origin") = zero, NoGil())
      .def("cells", &CellsOf, "The NDT cells' means, covariances and labels.",
           py::arg("origin") = zero)
      .def("objects", &Map::Objects, "Poles, signs, trees and parked vehicles.", NoGil())
      .def("export", &ExportTo, "To .pcd, .ply, .las, .laz, .yaml with a .pgm, .csv or .geojson.",
           py::arg("file"), py::kw_only(), py::arg("voxel") = 0.0, py::arg("cells") = false,
           py::arg("min_height") = usual.min_height_m, py::arg("max_height") = usual.max_height_m,
           py::arg("mesh") = false, py::arg("classes") = py::tuple(),
           py::arg("region") = py::none(), py::arg("recording") = py::none(),
           py::arg("options") = py::none());
  module.def(
      "merge",
      [](const std::vector<Path>& maps, const Path& map_file, const py::object& options) {
        MergeResult merged = WithoutGil(
            [&, chosen = OptionsOf(options)] { return MergeMaps(maps, map_file, chosen); });
        return std::pair(std::move(merged.result), std::move(merged.groups));
      },
      "Joins maps. Returns the result, and for each map the first that it connects with.",
      py::arg("maps"), py::arg("map_file"), py::arg("options") = py::none());
}

}  // namespace

void BindTools(py::module_& module) {
  py::class_<Segmenter>(module, "Segmenter", "Labels scans with PointNet++.")
      .def(py::init([](const py::object& options) {
             return std::make_unique<Segmenter>(OptionsOf(options));
           }),
           py::arg("options") = py::none())
      .def("segment", &Segment, "Each point's class id and its probability.", py::arg("points"));
  py::class_<Registration>(module, "Registration")
      .def_property_readonly("target_from_source", MatrixOf(&Registration::target_from_source))
      .def_readonly("covariance", &Registration::covariance)
      .def_readonly("fit", &Registration::fit)
      .def_readonly("weakest_share", &Registration::weakest_share);
  py::class_<PlaceMatch>(module, "PlaceMatch")
      .def_readonly("score", &PlaceMatch::score)
      .def_readonly("is_alike", &PlaceMatch::is_alike)
      .def_readonly("registration", &PlaceMatch::registration);
  module.def(
      "register",
      [](const py::object& source, const py::object& target,
         const std::optional<Eigen::Matrix4d>& guess, const py::object& options) {
        return OnPair(
            source, target, options, [&](const Scan& a, const Scan& b, const Options& chosen) {
              return RegisterScans(a, b, guess ? PoseOf(*guess) : Pose::Identity(), chosen);
            });
      },
      "Aligns two scans by SE-NDT.", py::arg("source"), py::arg("target"),
      py::arg("guess") = py::none(), py::arg("options") = py::none());
  module.def("describe", &Describe,
             "A unit vector for a place, whichever way the scan faces. Alike ones have a high dot "
             "product.",
             py::arg("points"), py::arg("options") = py::none());
  module.def(
      "compare",
      [](const py::object& place, const py::object& query, const py::object& options) {
        return OnPair(place, query, options, ComparePlaces);
      },
      "Compares two places, with no guess.", py::arg("place"), py::arg("query"),
      py::arg("options") = py::none());
  BindMaps(module);
  BindSurvey(module);
}

}  // namespace cairn
