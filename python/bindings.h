#pragma once

#include <pybind11/eigen.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <optional>

#include "cairn/options.h"
#include "cairn/scan.h"

namespace cairn {

namespace py = pybind11;

// Calls `work` while other Python threads run.
template <class Work>
auto WithoutGil(const Work& work) {
  const py::gil_scoped_release release;
  return work();
}

// From None, a config file's path, or a mapping of keys to values.
Options OptionsOf(const py::object& options);

// From a 4x4 matrix.
Pose PoseOf(const Eigen::Matrix4d& matrix);

// A Scan as it is, or one made in `made` from an array of N x 3, or N x 4 with intensities.
const Scan& ScanOf(const py::object& points, Scan& made);

template <class T>
py::array_t<T> ArrayOf(const std::vector<T>& values) {
  return py::array_t<T>(std::ssize(values), values.data());
}

// A getter of a pose as a 4x4 matrix.
template <class Owner>
auto MatrixOf(Pose Owner::* member) {
  return [member](const Owner& owner) -> Eigen::Matrix4d { return (owner.*member).matrix(); };
}

void BindScans(py::module_& module);
void BindSlam(py::module_& module);
void BindTools(py::module_& module);

}  // namespace cairn
