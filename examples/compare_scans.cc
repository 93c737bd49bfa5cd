// compare_scans INPUT: segments, registers and compares its first two scans.

#include <cairn/places.h>
#include <cairn/recording.h>
#include <cairn/segmenter.h>

#include <algorithm>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  const auto recording = cairn::Recording::Open(argv[1]);
  const cairn::Scan first = recording->ReadOrThrow(0);
  const cairn::Scan second = recording->ReadOrThrow(1);
  const cairn::Pose step = cairn::RegisterScans(second, first).target_from_source;
  std::cout << "step: " << step.translation().norm() << " m\n"
            << "road points: " << std::ranges::count(cairn::Segmenter().Segment(first).ids, 40)
            << "\nalike: " << cairn::ComparePlaces(first, second).is_alike << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
