#pragma once

#include <string>
#include <string_view>

#include "io/files.h"

namespace cairn {

inline constexpr std::string_view kZstdMagic = "\x28\xB5\x2F\xFD";

// By "bz2", "lz4" or "zstd". Data that ends early gives what comes before. Throws if it is damaged
// or gives more than `most_bytes`. Memory is taken as the result grows.
std::string Decompress(std::string_view method, std::string_view packed, size_t most_bytes);

// The same for a zstd file of any size. Returns whether it was complete.
bool DecompressFile(const Path& packed, const Path& unpacked);

}  // namespace cairn
