#include "io/npy_writer.h"

#include <fmt/format.h>

namespace cairn {

NpyWriter::NpyWriter(const Path& path, size_t size) : file_(path) {
  // The magic, the version, and the length of a header that ends on a multiple of 64 bytes.
  constexpr std::string_view kStart("\x93NUMPY\x01\x00\x76\x00", 10);
  file_.Write(kStart);
  file_.Write(fmt::format(
      "{:<117}\n",
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({0}, {0}), }}", size)));
}

}  // namespace cairn
