#pragma once

#include <span>

#include "cairn/map.h"
#include "maps/saved_map.h"

namespace cairn {

// As docs/formats.md describes them.

// To .csv, or to .geojson if fixes have put the map on the Earth.
void WriteObjects(const SavedMap& map, const Path& file, const ExportOptions& options);
void WriteChanges(const Path& file, std::span<const ObjectChange> changes);

// Of the points that an export would hold.
std::vector<MapObject> ObjectsOf(const SavedMap& map, const ExportOptions& options = {});

}  // namespace cairn
