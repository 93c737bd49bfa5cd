"""Semantic lidar SLAM.

Poses are 4x4 arrays, and one named a_from_b takes points from frame b to frame a. Bad input raises
ValueError or TypeError, and a failure of the system OSError.
"""

from ._core import (ImuCalibration, Loop, Map, MapObject, Motion, ObjectChange, PlaceMatch,
                    Recording, Registration, Scan, ScanResult, Segmenter, Slam, SlamResult,
                    __version__, changes, compare, describe, edit, import_cloud, merge, refine,
                    register)

__all__ = ["ImuCalibration", "Loop", "Map", "MapObject", "Motion", "ObjectChange", "PlaceMatch",
           "Recording", "Registration", "Scan", "ScanResult", "Segmenter", "Slam", "SlamResult",
           "__version__", "changes", "compare", "describe", "edit", "import_cloud", "merge",
           "refine", "register"]
