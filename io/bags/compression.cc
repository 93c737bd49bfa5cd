#include "io/bags/compression.h"

#include <bzlib.h>
#include <fmt/format.h>
#include <lz4frame.h>
#include <zstd.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <span>

namespace cairn {
namespace {

constexpr size_t kBlockBytes = 1 << 20;

// Takes from the front of the input, and returns how much it wrote. Sets `ended` at a frame's end.
using Decoder = std::function<size_t(std::string_view& input, std::span<char> output, bool& ended)>;

constexpr const char* kDamaged = "has damaged compressed data";

Decoder Zstd() {
  return [context = std::shared_ptr<ZSTD_DCtx>(ZSTD_createDCtx(), ZSTD_freeDCtx)](
             std::string_view& input, std::span<char> output, bool& ended) {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const size_t status = ZSTD_decompressStream(context.get(), &to, &from);
    if (ZSTD_isError(status) != 0) throw Error(kDamaged);
    input.remove_prefix(from.pos);
    ended = status == 0;
    return to.pos;
  };
}

Decoder Lz4() {
  LZ4F_dctx* created = nullptr;
  LZ4F_createDecompressionContext(&created, LZ4F_VERSION);
  return [context = std::shared_ptr<LZ4F_dctx>(created, LZ4F_freeDecompressionContext)](
             std::string_view& input, std::span<char> output, bool& ended) {
    size_t read = input.size();
    size_t written = output.size();
    const size_t status =
        LZ4F_decompress(context.get(), output.data(), &written, input.data(), &read, nullptr);
    if (LZ4F_isError(status) != 0) throw Error(kDamaged);
    input.remove_prefix(read);
    ended = status == 0;
    return written;
  };
}

Decoder Bz2() {
  const std::shared_ptr<bz_stream> stream(new bz_stream{}, [](bz_stream* done) {
    BZ2_bzDecompressEnd(done);
    delete done;
  });
  BZ2_bzDecompressInit(stream.get(), 0, 0);
  return [stream](std::string_view& input, std::span<char> output, bool& ended) {
    stream->next_in = const_cast<char*>(input.data());
    stream->avail_in = input.size();
    stream->next_out = output.data();
    stream->avail_out = output.size();
    const int status = BZ2_bzDecompress(stream.get());
    if (status < 0) throw Error(kDamaged);
    ended = status == BZ_STREAM_END;
    input.remove_prefix(input.size() - (ended ? 0 : stream->avail_in));
    return output.size() - stream->avail_out;
  };
}

// Returns whether the input ended with a frame.
bool Pump(const Decoder& decode, std::string_view input,
          const std::function<void(std::string_view)>& take) {
  std::string block(std::min(kBlockBytes, 8 * input.size() + 4096), '\0');
  bool ended = false;
  for (bool is_full = false; !input.empty() || (is_full && !ended);) {
    const size_t written = decode(input, block, ended);
    take({block.data(), written});
    is_full = written == block.size();
  }
  return ended;
}

}  // namespace

std::string Decompress(std::string_view method, std::string_view packed, size_t most_bytes) {
  if (method != "zstd" && method != "lz4" && method != "bz2") {
    throw Error(fmt::format("is compressed with '{}', which is not known", method));
  }
  std::string unpacked;
  unpacked.reserve(std::min(most_bytes, 4 * packed.size()));
  Pump(method == "zstd"  ? Zstd()
       : method == "lz4" ? Lz4()
                         : Bz2(),
       packed, [&](std::string_view block) {
         if (unpacked.size() + block.size() > most_bytes) {
           throw Error(fmt::format("unpacks to more than {} bytes", most_bytes));
         }
         unpacked += block;
       });
  return unpacked;
}

bool DecompressFile(const Path& packed, const Path& unpacked) {
  std::ifstream from = OpenFile(packed);
  WholeFile to(unpacked);
  const Decoder decode = Zstd();
  std::string block(kBlockBytes, '\0');
  bool ended = false;
  while (from.read(block.data(), kBlockBytes).gcount() > 0) {
    ended = Pump(decode, {block.data(), static_cast<size_t>(from.gcount())},
                 [&](std::string_view bytes) { to.Write(bytes); });
  }
  to.Finish();
  return ended;
}

}  // namespace cairn
