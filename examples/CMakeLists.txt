# A project of its own. With -DCAIRN_GIT=URL it fetches Cairn; otherwise it finds an installed one.
cmake_minimum_required(VERSION 4.4)
project(cairn_examples LANGUAGES C CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(CAIRN_GIT)
  include(FetchContent)
  FetchContent_Declare(cairn GIT_REPOSITORY ${CAIRN_GIT} GIT_TAG HEAD)
  FetchContent_MakeAvailable(cairn)
elseif(NOT TARGET cairn::cairn)
  find_package(cairn REQUIRED)
endif()

foreach(name map_recording localize compare_scans read_map)
  add_executable(${name} ${name}.cc)
  target_link_libraries(${name} PRIVATE cairn::cairn)
endforeach()

# Debian's files for PCL predate these policies.
set(CMAKE_POLICY_DEFAULT_CMP0144 NEW)
set(CMAKE_POLICY_DEFAULT_CMP0167 NEW)
find_package(PCL QUIET COMPONENTS io registration)
if(PCL_FOUND)
  add_executable(align_pcl align_pcl.cc)
  target_include_directories(align_pcl SYSTEM PRIVATE ${PCL_INCLUDE_DIRS})
  target_link_libraries(align_pcl PRIVATE cairn::cairn pcl_io pcl_registration)
endif()
