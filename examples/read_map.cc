// read_map MAP FILE: counts the points of buildings, and exports the map.

#include <cairn/map.h>

#include <algorithm>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const cairn::Map map(argv[1]);
  size_t buildings = 0;
  map.ReadPoints(0.5, [&](std::span<const cairn::MapPoint> points) {
    buildings += std::ranges::count(points, 50, &cairn::MapPoint::label);
  });
  std::cout << buildings << '\n';
  map.Export(argv[2], {.voxel_m = 0.5});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
