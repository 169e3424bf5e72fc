cmake_minimum_required(VERSION 3.22)
project(edgeretina LANGUAGES C CXX)

option(EDGERETINA_JNI "Add the entry points that the Kotlin binding calls" ${ANDROID})
option(EDGERETINA_BENCH "Build edgeretina-bench" ${PROJECT_IS_TOP_LEVEL})
option(EDGERETINA_TESTS "Build the programs that tests/clients runs" OFF)
option(BUILD_SHARED_LIBS "Build a shared library rather than a static one" ON)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# A fused multiply-add rounds otherwise, and the pixels would differ between Arm and x86.
add_compile_options(-Wall -Wextra -ffp-contract=off)

find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
find_library(ONNXRUNTIME_LIBRARY onnxruntime REQUIRED)
find_path(NLOHMANN_JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)
include_directories(SYSTEM ${ONNXRUNTIME_INCLUDE_DIR} ${NLOHMANN_JSON_INCLUDE_DIR})

# On its own, so that the benchmark and the tests can reach the manifest and the state machine.
add_library(edgeretina_capture OBJECT src/capture.cpp src/manifest.cpp)
set_target_properties(edgeretina_capture PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(edgeretina_capture PUBLIC include src)

add_library(edgeretina src/analyzer.cpp src/api.cpp src/frame.cpp src/graph.cpp src/resize.cpp src/result.cpp)
target_include_directories(edgeretina PUBLIC include)
target_link_libraries(edgeretina PRIVATE edgeretina_capture ${ONNXRUNTIME_LIBRARY})

if(EDGERETINA_JNI)
  target_sources(edgeretina PRIVATE kotlin/jni.cpp)
  if(NOT ANDROID) # the NDK has jni.h on its own path
    find_package(JNI REQUIRED COMPONENTS JVM) # set JAVA_HOME if it is not found
    target_include_directories(edgeretina SYSTEM PRIVATE ${JAVA_INCLUDE_PATH} ${JAVA_INCLUDE_PATH2})
  endif()
endif()

if(EDGERETINA_BENCH)
  add_executable(edgeretina-bench bench/bench.cpp)
  target_link_libraries(edgeretina-bench PRIVATE edgeretina edgeretina_capture)
endif()

if(EDGERETINA_TESTS)
  add_executable(parity tests/parity.cpp)
  target_link_libraries(parity PRIVATE edgeretina edgeretina_capture)
  add_executable(guards tests/guards.c)
  target_link_libraries(guards PRIVATE edgeretina)
  target_include_directories(parity PRIVATE bench)
endif()
