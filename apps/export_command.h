#pragma once

#include <CLI/App.hpp>

#include "cairn/map.h"
#include "io/camera_stream.h"

namespace cairn {

// Without a way to decode images, `cairn export` hands a recording that has some over to the
// camera's program.
using ImageDecoder = Image (*)(const EncodedImage& image);
void AddExportCommand(CLI::App& app, ImageDecoder decode = nullptr);

}  // namespace cairn
