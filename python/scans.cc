// The module, and what goes in: options, scans and recordings.

#include <cstring>

#include "cairn/recording.h"
#include "geometry/lie.h"
#include "io/config.h"
#include "io/option_table.h"
#include "io/point_table.h"
#include "python/bindings.h"
#include "sensors/rig.h"

namespace cairn {
namespace {

void SetOptions(const py::handle& mapping, const std::string& prefix, Options& options) {
  for (const auto& [name, value] : py::dict(py::reinterpret_borrow<py::object>(mapping))) {
    const std::string key = prefix + std::string(py::str(name));
    if (py::isinstance<py::dict>(value) && prefix.empty()) {
      SetOptions(value, key + '.', options);
      continue;
    }
    const bool is_list = py::isinstance<py::sequence>(value) && !py::isinstance<py::str>(value);
    const py::object builtins = py::module_::import("builtins");
    SetOption(options, key,
              py::str(is_list ? py::str(" ").attr("join")(
                                    builtins.attr("map")(builtins.attr("str"), value))
                              : value));
  }
}

template <class T>
py::array_t<T> Converted(const py::object& values, const char* name, int dimensions) {
  const py::array plain = py::array::ensure(values);
  if (!plain || !std::string_view("fiub").contains(plain.dtype().kind())) {
    throw py::type_error(std::string(name) + " must be an array of numbers");
  }
  if (plain.ndim() != dimensions) {
    throw Error(std::string(name) + " must have " +
                (dimensions == 1 ? "one dimension" : "the shape (N, 3) or (N, 4)"));
  }
  AboutFile(name, [&] { CheckPointCount(plain.shape(0)); });
  return plain;
}

template <class T>
void Assign(const py::object& values, const char* name, std::vector<T>& to) {
  if (values.is_none()) return;
  const py::array_t<T> array = Converted<T>(values, name, 1);
  to.resize(array.shape(0));
  const auto* bytes = reinterpret_cast<const char*>(array.data());
  for (py::ssize_t i = 0; i < std::ssize(to); ++i)
    std::memcpy(&to[i], bytes + i * array.strides(0), sizeof(T));
}

std::vector<ImuMessage> ReadingsOf(const py::object& imu) {
  const auto rows = py::array_t<double, py::array::c_style | py::array::forcecast>::ensure(imu);
  if (!rows) throw py::type_error("imu must be an array of numbers");
  if (rows.size() == 0) return {};
  if (rows.ndim() != 2 || rows.shape(1) != 7)
    throw Error("imu must have rows of time, wx, wy, wz, ax, ay, az");
  std::vector<ImuMessage> readings;
  readings.reserve(rows.shape(0));
  for (py::ssize_t i = 0; i < rows.shape(0); ++i) {
    readings.push_back(
        {*rows.data(i), "", Eigen::Vector3d(rows.data(i, 1)), Eigen::Vector3d(rows.data(i, 4))});
  }
  return readings;
}

std::vector<Fix> FixesOf(const Eigen::MatrixXd& rows) {
  if (rows.size() > 0 && rows.cols() != 5 && rows.cols() != 8)
    throw Error(
        "gnss must have rows of time, lat, lon, alt and sigma, and may add the antenna's x, y, z");
  std::vector<Fix> fixes;
  for (const auto row : rows.rowwise()) {
    Fix& fix = fixes.emplace_back(Fix{row[0], row[1], row[2], row[3], row[4]});
    if (rows.cols() == 8) fix.antenna = row.tail<3>();
  }
  return fixes;
}

Scan MakeScan(const py::object& points, double time, const py::object& intensities,
              const py::object& point_times, const py::object& labels,
              const std::optional<Eigen::Matrix4d>& prior, const py::object& imu,
              const std::optional<Eigen::Matrix4d>& lidar_from_imu,
              const std::optional<Eigen::MatrixXd>& gnss) {
  Scan made;
  Scan scan = ScanOf(points, made);
  scan.time_s = time;
  Assign(intensities, "intensities", scan.intensities);
  Assign(labels, "labels", scan.labels);
  std::vector<double> times_s;
  Assign(point_times, "point_times", times_s);
  if (!times_s.empty() && times_s.size() != scan.points.size())
    throw Error("point_times must have one entry per point");
  if (!times_s.empty()) DecodePointTimes(times_s, scan);
  if (prior) scan.prior = PoseOf(*prior);
  if (!imu.is_none()) SetImu(ReadingsOf(imu), scan);
  if (gnss) scan.fixes = FixesOf(*gnss);
  if (lidar_from_imu) scan.lidar_from_imu = PoseOf(*lidar_from_imu);
  return scan;
}

std::unique_ptr<Recording> Open(const Path& path, bool labels, const std::string& format,
                                const std::optional<Path>& prior, const std::string& topic,
                                const std::string& imu_topic, const std::string& odom_topic,
                                const std::string& base_frame, const std::optional<Path>& imu,
                                const std::optional<Path>& gnss, const std::string& gnss_topic) {
  std::unique_ptr<Recording> recording = WithoutGil([&] {
    return Recording::Open(path, {{},
                                  labels,
                                  format,
                                  prior.value_or(""),
                                  topic,
                                  imu_topic,
                                  odom_topic,
                                  base_frame,
                                  {},
                                  imu.value_or(""),
                                  gnss.value_or(""),
                                  gnss_topic});
  });
  for (const std::string& warning : recording->warnings())
    py::module_::import("warnings").attr("warn")(warning);
  return recording;
}

Scan ScanAt(const Recording& recording, py::ssize_t index) {
  if (index < 0) index += std::ssize(recording);
  if (index < 0 || index >= std::ssize(recording)) throw py::index_error("there is no such scan");
  Scan scan;
  if (const auto fault = WithoutGil([&] { return recording.Read(index, scan); })) {
    py::module_::import("warnings").attr("warn")(fault->what());
  }
  return scan;
}

}  // namespace

Options OptionsOf(const py::object& options) {
  Options chosen;
  if (py::hasattr(options, "keys")) {
    SetOptions(options, "", chosen);
  } else if (!options.is_none()) {
    ApplyConfig(py::module_::import("os").attr("fspath")(options).cast<std::string>(), chosen);
  }
  chosen.Validate();
  return chosen;
}

Pose PoseOf(const Eigen::Matrix4d& matrix) {
  if (!IsRigid(Pose(matrix))) throw Error("the pose is not a rigid transform");
  return Normalized(Pose(matrix));
}

const Scan& ScanOf(const py::object& points, Scan& made) {
  if (py::isinstance<Scan>(points)) return points.cast<const Scan&>();
  const py::array_t<float> array = Converted<float>(points, "points", 2);
  if (array.shape(1) < 3) throw Error("points must have the shape (N, 3) or (N, 4)");
  if (array.shape(0) > 0 && array.shape(1) > std::max<py::ssize_t>(array.shape(0), 4)) {
    throw Error(
        "points must have the shape (N, 3) or (N, 4), a row for each point; transpose them");
  }
  const auto* bytes = reinterpret_cast<const char*>(array.data());
  const py::ssize_t row = array.strides(0);
  const py::ssize_t column = array.strides(1);
  made.points.resize(array.shape(0));
  made.intensities.resize(array.shape(1) > 3 ? array.shape(0) : 0);
  WithoutGil([&] {
    for (py::ssize_t i = 0; i < std::ssize(made.points); ++i) {
      for (int axis = 0; axis < 3; ++axis)
        std::memcpy(&made.points[i][axis], bytes + i * row + axis * column, sizeof(float));
      if (!made.intensities.empty())
        std::memcpy(&made.intensities[i], bytes + i * row + 3 * column, sizeof(float));
    }
  });
  return made;
}

void BindScans(py::module_& module) {
  py::class_<Scan>(module, "Scan", "One sweep of a lidar. Its arrays are copies.")
      .def(py::init(&MakeScan), py::arg("points"), py::arg("time") = 0.0, py::kw_only(),
           py::arg("intensities") = py::none(), py::arg("point_times") = py::none(),
           py::arg("labels") = py::none(), py::arg("prior") = py::none(),
           py::arg("imu") = py::none(), py::arg("lidar_from_imu") = py::none(),
           py::arg("gnss") = py::none())
      .def_readonly("time", &Scan::time_s)
      .def_property_readonly("points",
                             [](const Scan& scan) {
                               return py::array_t<float>(
                                   {std::ssize(scan.points), py::ssize_t{3}},
                                   reinterpret_cast<const float*>(scan.points.data()));
                             })
      .def_property_readonly("intensities",
                             [](const Scan& scan) { return ArrayOf(scan.intensities); })
      .def_property_readonly("point_times",
                             [](const Scan& scan) { return ArrayOf(scan.point_times_s); })
      .def_property_readonly("labels", [](const Scan& scan) { return ArrayOf(scan.labels); });

  py::class_<Recording>(module, "Recording", "A folder of scans or a bag, as a sequence of Scans.")
      .def(py::init(&Open), py::arg("path"), py::kw_only(), py::arg("labels") = false,
           py::arg("format") = "", py::arg("prior") = py::none(), py::arg("topic") = "",
           py::arg("imu_topic") = "", py::arg("odom_topic") = "", py::arg("base_frame") = "",
           py::arg("imu") = py::none(), py::arg("gnss") = py::none(), py::arg("gnss_topic") = "")
      .def("__len__", &Recording::size)
      .def("__getitem__", &ScanAt)
      .def("__iter__",
           [](const py::object& self) {
             return py::reinterpret_steal<py::iterator>(PySeqIter_New(self.ptr()));
           })
      .def_property_readonly("description", &Recording::description);
}

}  // namespace cairn

PYBIND11_MODULE(_core, module) {
  module.attr("__version__") = CAIRN_VERSION;
  pybind11::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const cairn::Error& error) {
      PyErr_SetString(error.kind() == cairn::Error::Kind::kInput ? PyExc_ValueError : PyExc_OSError,
                      error.what());
    } catch (const std::bad_alloc& error) {
      PyErr_SetString(PyExc_MemoryError, cairn::AsError(error).what());
    }
  });
  cairn::BindScans(module);
  cairn::BindSlam(module);
  cairn::BindTools(module);
}
