#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "descriptors/landmarks.h"
#include "submaps/local_map.h"

namespace cairn {

// A node's cells and points as the map file holds them: rounded, and compressed with zstd.
// docs/formats.md has the layout. Decoding throws if the bytes are damaged.

inline constexpr size_t kMaxLayerRows = size_t{1} << 20;

std::string EncodeCells(std::span<const UnloadedCell> cells);
std::vector<UnloadedCell> DecodeCells(std::string_view bytes);

std::string EncodePoints(std::span<const ScanPoint> points);
std::vector<ScanPoint> DecodePoints(std::string_view bytes);

std::string EncodeLandmarks(std::span<const Landmark> landmarks);
std::vector<Landmark> DecodeLandmarks(std::string_view bytes);

}  // namespace cairn
