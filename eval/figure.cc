#include "eval/figure.h"

#include <cairo.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

namespace cairn {
namespace {

using Surface = std::unique_ptr<cairo_surface_t, decltype(&cairo_surface_destroy)>;

constexpr int kSide = Figure::kChartPixels;
constexpr int kLeft = 100;
constexpr int kRight = 130;
constexpr int kTop = 60;
constexpr int kBottom = 80;
constexpr int kTick = 6;

Surface NewSurface(Eigen::Index width, Eigen::Index height) {
  return {cairo_image_surface_create(CAIRO_FORMAT_RGB24, static_cast<int>(width),
                                     static_cast<int>(height)),
          cairo_surface_destroy};
}

// From dark blue to yellow, rising evenly in brightness, so that it also reads in grey.
uint32_t Colour(float share) {
  static const std::array<Eigen::Array3f, 5> kStops = {
      {{25, 15, 70}, {50, 75, 140}, {35, 140, 145}, {110, 200, 95}, {250, 235, 60}}};
  const float position = std::clamp(share, 0.F, 1.F) * (kStops.size() - 1);
  const size_t stop = std::min(static_cast<size_t>(position), kStops.size() - 2);
  const Eigen::Array3i rgb =
      (kStops[stop] + (kStops[stop + 1] - kStops[stop]) * (position - stop)).cast<int>();
  return rgb[0] << 16 | rgb[1] << 8 | rgb[2];
}

// Calls `mark(text, pixel)` for round values from `start` to `end`.
template <class Mark>
void ForEachTick(double start, double end, const Mark& mark) {
  const double span = std::abs(end - start);
  const double decade = std::pow(10, std::floor(std::log10(span / 4)));
  const double step = decade * (span / decade >= 20 ? 5 : span / decade >= 8 ? 2 : 1);
  for (auto i = std::lround(std::ceil(std::min(start, end) / step));
       i * step <= std::max(start, end) + 1e-9 * span; ++i) {
    mark(fmt::format("{:g}", i * step), kSide * (i * step - start) / (end - start));
  }
}

}  // namespace

Figure::Figure(int charts)
    : canvas_(
          cairo_create(NewSurface(charts * (kLeft + kSide + kRight), kTop + kSide + kBottom).get()),
          cairo_destroy) {
  cairo_set_source_rgb(canvas_.get(), 1, 1, 1);
  cairo_paint(canvas_.get());
  cairo_select_font_face(canvas_.get(), "sans-serif", CAIRO_FONT_SLANT_NORMAL,
                         CAIRO_FONT_WEIGHT_NORMAL);
  cairo_set_font_size(canvas_.get(), 20);
}

void Figure::NextChart() {
  cairo_identity_matrix(canvas_.get());
  cairo_translate(canvas_.get(), charts_++ * (kLeft + kSide + kRight) + kLeft, kTop);
}

void Figure::DrawText(const std::string& text, double x, double y, double anchor, double angle) {
  cairo_t* canvas = canvas_.get();
  // Cairo stops drawing at invalid UTF-8, which a file's name may hold.
  const std::string valid = nlohmann::json::parse(
      nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  cairo_text_extents_t extents;
  cairo_text_extents(canvas, valid.c_str(), &extents);
  cairo_save(canvas);
  cairo_set_source_rgb(canvas, 0, 0, 0);
  cairo_translate(canvas, x, y);
  cairo_rotate(canvas, angle);
  cairo_move_to(canvas, -anchor * extents.x_advance, 7);
  cairo_show_text(canvas, valid.c_str());
  cairo_restore(canvas);
  cairo_new_path(canvas);
}

void Figure::DrawLine(double x0, double y0, double x1, double y1) {
  cairo_move_to(canvas_.get(), x0, y0);
  cairo_line_to(canvas_.get(), x1, y1);
  cairo_stroke(canvas_.get());
}

void Figure::DrawImage(const Eigen::MatrixXf& shares, double left, double width) {
  const Surface image = NewSurface(shares.cols(), shares.rows());
  for (Eigen::Index row = 0; row < shares.rows(); ++row) {
    auto* pixels = reinterpret_cast<uint32_t*>(cairo_image_surface_get_data(image.get()) +
                                               row * cairo_image_surface_get_stride(image.get()));
    for (Eigen::Index column = 0; column < shares.cols(); ++column) {
      pixels[column] = Colour(shares(row, column));
    }
  }
  cairo_surface_mark_dirty(image.get());
  cairo_t* canvas = canvas_.get();
  cairo_save(canvas);
  cairo_translate(canvas, left, 0);
  cairo_scale(canvas, width / shares.cols(), static_cast<double>(kSide) / shares.rows());
  cairo_set_source_surface(canvas, image.get(), 0, 0);
  cairo_pattern_set_filter(cairo_get_source(canvas), CAIRO_FILTER_NEAREST);
  cairo_paint(canvas);
  cairo_restore(canvas);
}

void Figure::DrawAxes(const std::string& title, const Axis& across, const Axis& down) {
  cairo_set_source_rgb(canvas_.get(), 0, 0, 0);
  cairo_set_line_width(canvas_.get(), 1.5);
  cairo_rectangle(canvas_.get(), 0, 0, kSide, kSide);
  cairo_stroke(canvas_.get());
  ForEachTick(across.start, across.end, [&](const std::string& text, double x) {
    DrawLine(x, kSide, x, kSide + kTick);
    DrawText(text, x, kSide + 22, 0.5);
  });
  ForEachTick(down.start, down.end, [&](const std::string& text, double y) {
    DrawLine(-kTick, y, 0, y);
    DrawText(text, -10, y, 1);
  });
  DrawText(title, kSide / 2.0, -kTop / 2.0, 0.5);
  DrawText(across.name, kSide / 2.0, kSide + 56, 0.5);
  DrawText(down.name, 14 - kLeft, kSide / 2.0, 0.5, -std::numbers::pi / 2);
}

void Figure::AddMatrix(const Matrix& matrix) {
  NextChart();
  const float span = std::max(matrix.high - matrix.low, 1e-3F);
  DrawImage((matrix.values.array() - matrix.low) / span, 0, kSide);
  DrawAxes(matrix.title, {"match", -0.5, matrix.scans - 0.5}, {"query", -0.5, matrix.scans - 0.5});
  DrawImage(Eigen::VectorXf::LinSpaced(256, 1, 0), kSide + 16, 22);
  ForEachTick(matrix.low + span, matrix.low, [&](const std::string& text, double y) {
    DrawLine(kSide + 38, y, kSide + 38 + kTick, y);
    DrawText(text, kSide + 48, y, 0);
  });
}

void Figure::AddPrecisionRecall(std::span<const Curve> curves) {
  // Okabe and Ito's colours, which colour-blind readers can tell apart.
  constexpr std::array<uint32_t, 7> kColours = {0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7,
                                                0xE69F00, 0x56B4E9, 0x000000};
  constexpr double kEnd = 1.02;
  NextChart();
  cairo_t* canvas = canvas_.get();
  cairo_set_line_width(canvas, 3);
  cairo_set_line_join(canvas, CAIRO_LINE_JOIN_ROUND);
  for (size_t i = 0; i < curves.size(); ++i) {
    const uint32_t rgb = kColours[i % kColours.size()];
    cairo_set_source_rgb(canvas, (rgb >> 16) / 255.0, (rgb >> 8 & 255) / 255.0,
                         (rgb & 255) / 255.0);
    for (const Eigen::Vector2d& point : curves[i].points) {
      cairo_line_to(canvas, kSide * point.x() / kEnd, kSide * (1 - point.y() / kEnd));
    }
    cairo_stroke(canvas);
    const double y = kSide - 30.0 * static_cast<double>(curves.size() - i);
    DrawLine(20, y, 60, y);
    DrawText(curves[i].name, 70, y, 0);
  }
  DrawAxes("Precision and recall of the best matches", {"recall", 0, kEnd}, {"precision", kEnd, 0});
}

void Figure::SavePng(const Path& path) const {
  std::string bytes;
  const auto append = [](void* to, const unsigned char* data, unsigned size) {
    static_cast<std::string*>(to)->append(data, data + size);
    return CAIRO_STATUS_SUCCESS;
  };
  cairo_status_t status = cairo_status(canvas_.get());
  if (status == CAIRO_STATUS_SUCCESS) {
    status = cairo_surface_write_to_png_stream(cairo_get_target(canvas_.get()), append, &bytes);
  }
  if (status != CAIRO_STATUS_SUCCESS) {
    throw FileError(path, cairo_status_to_string(status), Error::Kind::kSystem);
  }
  WriteFile(path, bytes);
}

}  // namespace cairn
