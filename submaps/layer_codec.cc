#include "submaps/layer_codec.h"

#include <zstd.h>

#include <array>
#include <bit>
#include <memory>

#include "cairn/error.h"

namespace cairn {
namespace {

constexpr float kMeanStepM = 0.001F;
constexpr float kCovarianceStepM2 = 1e-5F;
constexpr float kOccupancyStep = 0.25F;
constexpr float kPointStepM = 0.005F;
constexpr size_t kCellColumns = 12;
constexpr size_t kPointColumns = 5;
constexpr size_t kLandmarkColumns = 4;

template <size_t kColumns>
using Row = std::array<int32_t, kColumns>;

int32_t Round(float value, float step) {
  const float steps = value * (1 / step);
  return static_cast<int32_t>(steps + std::copysign(0.5F, steps));
}

float Restore(int32_t steps, float step) { return static_cast<float>(steps) * step; }

// Rows become byte planes of zigzag differences from the row before. Neighbours in a list are
// neighbours in space, so most planes are nearly all zero.
template <size_t kColumns>
std::string Compress(const std::vector<Row<kColumns>>& rows) {
  const size_t size = rows.size();
  std::vector<uint8_t> planes(size * sizeof(Row<kColumns>));
  std::vector<uint32_t> codes(size);
  for (size_t column = 0; column < kColumns; ++column) {
    uint32_t last = 0;
    for (size_t i = 0; i < size; ++i) {
      const uint32_t change = rows[i][column] - last;
      codes[i] = change << 1 ^ (0 - (change >> 31));
      last = rows[i][column];
    }
    for (size_t byte = 0; byte < 4; ++byte) {
      std::transform(codes.begin(), codes.end(), planes.data() + (4 * column + byte) * size,
                     [byte](uint32_t code) { return code >> 8 * byte; });
    }
  }
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string bytes(ZSTD_compressBound(planes.size()), '\0');
  const size_t written =
      ZSTD_compress2(context.get(), bytes.data(), bytes.size(), planes.data(), planes.size());
  if (ZSTD_isError(written) != 0) throw Error(ZSTD_getErrorName(written), Error::Kind::kSystem);
  bytes.resize(written);
  return bytes;
}

template <size_t kColumns>
std::vector<Row<kColumns>> Decompress(std::string_view bytes) {
  const size_t length = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
  if (length > kMaxLayerRows * sizeof(Row<kColumns>) || length % sizeof(Row<kColumns>) != 0) {
    throw Error("is damaged: a layer has an impossible size");
  }
  std::vector<uint8_t> planes(length);
  if (ZSTD_decompress(planes.data(), length, bytes.data(), bytes.size()) != length) {
    throw Error("is damaged: a layer cannot be decompressed");
  }
  std::vector<Row<kColumns>> rows(length / sizeof(Row<kColumns>));
  for (size_t column = 0; column < kColumns; ++column) {
    uint32_t last = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      uint32_t code = 0;
      for (size_t byte = 0; byte < 4; ++byte) {
        code |= uint32_t{planes[(4 * column + byte) * rows.size() + i]} << 8 * byte;
      }
      last += code >> 1 ^ (0 - (code & 1));
      rows[i][column] = static_cast<int32_t>(last);
    }
  }
  return rows;
}

}  // namespace

std::string EncodeCells(std::span<const UnloadedCell> cells) {
  std::vector<Row<kCellColumns>> rows(cells.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const Distribution& shape = cells[i].cell.shape;
    const Symmetric3f covariance = shape.Covariance();
    for (int k = 0; k < 3; ++k) rows[i][k] = Round(shape.mean[k], kMeanStepM);
    for (int k = 0; k < 6; ++k) rows[i][3 + k] = Round(covariance[k], kCovarianceStepM2);
    rows[i][9] = Round(shape.count, 1);
    rows[i][10] = cells[i].cell.label;
    rows[i][11] = Round(cells[i].occupancy, kOccupancyStep);
  }
  return Compress(rows);
}

std::vector<UnloadedCell> DecodeCells(std::string_view bytes) {
  const std::vector<Row<kCellColumns>> rows = Decompress<kCellColumns>(bytes);
  std::vector<UnloadedCell> cells(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    Distribution& shape = cells[i].cell.shape;
    if (rows[i][9] < 1) throw Error("is damaged: a cell has no points");
    shape.count = Restore(rows[i][9], 1);
    for (int k = 0; k < 3; ++k) shape.mean[k] = Restore(rows[i][k], kMeanStepM);
    for (int k = 0; k < 6; ++k) shape.scatter[k] = Restore(rows[i][3 + k], kCovarianceStepM2);
    shape.scatter *= shape.count;
    cells[i].cell.label = static_cast<Label>(rows[i][10]);
    cells[i].occupancy = Restore(rows[i][11], kOccupancyStep);
  }
  return cells;
}

// An intensity keeps the upper half of its float, which is right to 0.4% on any scale.
std::string EncodePoints(std::span<const ScanPoint> points) {
  std::vector<Row<kPointColumns>> rows(points.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    for (int k = 0; k < 3; ++k) rows[i][k] = Round(points[i].position[k], kPointStepM);
    rows[i][3] =
        static_cast<int32_t>((std::bit_cast<uint32_t>(points[i].intensity) + 0x8000) >> 16);
    rows[i][4] = points[i].label;
  }
  return Compress(rows);
}

std::vector<ScanPoint> DecodePoints(std::string_view bytes) {
  const std::vector<Row<kPointColumns>> rows = Decompress<kPointColumns>(bytes);
  std::vector<ScanPoint> points(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    for (int k = 0; k < 3; ++k) points[i].position[k] = Restore(rows[i][k], kPointStepM);
    points[i].intensity = std::bit_cast<float>(static_cast<uint32_t>(rows[i][3]) << 16);
    points[i].label = static_cast<Label>(rows[i][4]);
  }
  return points;
}

std::string EncodeLandmarks(std::span<const Landmark> landmarks) {
  std::vector<Row<kLandmarkColumns>> rows;
  for (const auto& [x, y, band, label] : landmarks) rows.push_back({x, y, band, label});
  return Compress(rows);
}

std::vector<Landmark> DecodeLandmarks(std::string_view bytes) {
  constexpr size_t kMost = size_t{Landmark::kBands} * 4 * Landmark::kRangeM * Landmark::kRangeM;
  const std::vector<Row<kLandmarkColumns>> rows = Decompress<kLandmarkColumns>(bytes);
  std::vector<Landmark> landmarks;
  landmarks.reserve(rows.size());
  for (const auto& [x, y, band, label] : rows) {
    landmarks.push_back({static_cast<int8_t>(x), static_cast<int8_t>(y), static_cast<uint8_t>(band),
                         static_cast<Label>(label)});
    if (rows.size() > kMost || landmarks.back().band >= Landmark::kBands ||
        landmarks.back().position().norm() > Landmark::kRangeM + Landmark::kStepM) {
      throw Error("is damaged: a landmark is out of range");
    }
  }
  return landmarks;
}

}  // namespace cairn
