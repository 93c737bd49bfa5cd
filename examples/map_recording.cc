// map_recording INPUT MAP

#include <cairn/recording.h>
#include <cairn/slam.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const auto recording = cairn::Recording::Open(argv[1]);
  cairn::Slam slam({}, argv[2]);
  for (size_t i = 0; i < recording->size(); ++i) {
    const cairn::ScanResult result = slam.Add(recording->ReadOrThrow(i));
    std::cout << result.map_from_scan.translation().transpose() << '\n';
  }
  std::cerr << slam.Finish().loops.size() << " loops\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
