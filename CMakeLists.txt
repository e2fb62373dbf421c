cmake_minimum_required(VERSION 3.24)
project(ferry VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Carries nested data to a CUDA GPU and back in one call")

option(FERRY_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(FERRY_BENCH "Build the benchmarks" OFF)
option(FERRY_WERROR "Treat warnings as errors" OFF)
set(FERRY_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/cuda.cmake)
include(cmake/flags.cmake)
add_subdirectory(src)

if(FERRY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
