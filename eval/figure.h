#pragma once

#include <Eigen/Core>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/files.h"

struct _cairo;  // NOLINT(clang-diagnostic-reserved-identifier): Cairo's name.

namespace cairn {

// A picture of square charts side by side.
class Figure {
 public:
  static constexpr int kChartPixels = 800;

  struct Matrix {
    std::string title;
    Eigen::MatrixXf values;  // Row 0 is drawn at the top.
    double scans = 0;        // What both axes run to.
    float low = 0;           // The ends of the colour bar.
    float high = 1;
  };

  struct Curve {
    std::string name;
    std::vector<Eigen::Vector2d> points;  // Recall, precision.
  };

  explicit Figure(int charts);

  // Each draws the next chart.
  void AddMatrix(const Matrix& matrix);
  void AddPrecisionRecall(std::span<const Curve> curves);

  void SavePng(const Path& path) const;

 private:
  struct Axis {
    std::string name;
    double start = 0;  // At the left, or at the top.
    double end = 1;
  };

  void NextChart();
  void DrawAxes(const std::string& title, const Axis& across, const Axis& down);
  void DrawImage(const Eigen::MatrixXf& shares, double left, double width);
  // `anchor` is the point of the text's width that lies at x: 0 for its start, 1 for its end.
  void DrawText(const std::string& text, double x, double y, double anchor, double angle = 0);
  void DrawLine(double x0, double y0, double x1, double y1);

  std::unique_ptr<_cairo, void (*)(_cairo*)> canvas_;
  int charts_ = 0;
};

}  // namespace cairn
