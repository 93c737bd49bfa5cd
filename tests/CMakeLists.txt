find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_program(Python_EXECUTABLE python3 HINTS /usr/bin REQUIRED)
include(GoogleTest)

function(cairn_tests name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE
    cairn_settings GTest::gmock GTest::gtest_main fmt::fmt ${ARG_LIBRARIES})
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

cairn_library(test_support SOURCES scenes.cc support.cc PUBLIC cairn_sim cairn_slam GTest::gmock)

file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
list(FILTER sources EXCLUDE REGEX "/training_test.cc$")
cairn_tests(cairn-tests SOURCES ${sources} LIBRARIES cairn_eval cairn_place_training cairn_test_support
  rapidcheck)

# For scripts/sanitize. Only the folders whose objects Cairn's own threads share are built again.
add_executable(cairn-thread-tests EXCLUDE_FROM_ALL threads_test.cc)
set(watched cairn-thread-tests)
foreach(folder submaps loop slam)
  get_target_property(sources cairn_${folder} SOURCES)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/${folder}/)
  add_library(cairn_watched_${folder} OBJECT EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(cairn-thread-tests PRIVATE cairn_watched_${folder})
  list(APPEND watched cairn_watched_${folder})
endforeach()
foreach(target ${watched})
  target_compile_options(${target} PRIVATE -O1 -fsanitize=thread)
  target_link_libraries(${target} PRIVATE cairn_settings cairn_test_support fmt::fmt)
  set_property(TARGET ${target} PROPERTY EXPORT_COMPILE_COMMANDS OFF)
endforeach()
target_link_libraries(cairn-thread-tests PRIVATE GTest::gtest_main -fsanitize=thread)

if(Torch_FOUND)
  cairn_tests(cairn-training-tests SOURCES training_test.cc
    LIBRARIES cairn_test_support cairn_training)
  add_dependencies(cairn-training-tests cairn-torch)
endif()

find_package(fastrtps QUIET NAMES fastdds fastrtps)
if(TARGET cairn-ros2 AND fastrtps_FOUND)
  add_executable(cairn-dds-peer dds_peer.cc)
  target_link_libraries(cairn-dds-peer PRIVATE cairn_settings $<IF:$<TARGET_EXISTS:fastdds>,fastdds,fastrtps>)
endif()

# These use Cairn as a user does. The real_ ones are skipped without the real data.
set(CAIRN_SHARED ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "Folder with data/ and score.py")
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.py)
foreach(script ${scripts})
  string(REPLACE _test.py "" name ${script})
  add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} -v)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 2400 COST 100 ENVIRONMENT
    "CAIRN=$<TARGET_FILE:cairn>;CAIRN_SHARED=${CAIRN_SHARED};PYTHONPATH=${PROJECT_BINARY_DIR}/python"
    ENVIRONMENT_MODIFICATION OPENBLAS_NUM_THREADS=set:1)  # Its idle threads spin.
endforeach()
