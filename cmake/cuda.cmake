# Sets FERRY_WITH_CUDA, and enables the CUDA language if it is true.
set(FERRY_CUDA AUTO CACHE STRING "Build the CUDA backend: AUTO, ON or OFF")
set_property(CACHE FERRY_CUDA PROPERTY STRINGS AUTO ON OFF)
set(FERRY_WITH_CUDA OFF)
set(FERRY_ARCHITECTURES ${CMAKE_CUDA_ARCHITECTURES}) # read here, or CMake may warn that it is unused
if(NOT FERRY_CUDA)
  return()
endif()

# The toolkit's installers leave nvcc off the PATH, where alone CMake looks for it.
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(CMAKE_CUDA_COMPILER nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_PATH
               PATHS /usr/local/cuda /opt/cuda PATH_SUFFIXES bin)
  if(NOT CMAKE_CUDA_COMPILER AND FERRY_CUDA STREQUAL "AUTO")
    return()
  elseif(NOT CMAKE_CUDA_COMPILER)
    message(FATAL_ERROR "FERRY_CUDA is on, but there is no nvcc: name it in CUDACXX")
  endif()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES $ENV{CUDAARCHS} CACHE STRING "CUDA architectures")
elseif(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES all-major) # code for each generation, and PTX for later ones
endif()
set(FERRY_ARCHITECTURES ${CMAKE_CUDA_ARCHITECTURES})
if(CMAKE_VERSION VERSION_LESS 3.24 AND CMAKE_CUDA_ARCHITECTURES MATCHES "^(all|native)")
  # nvcc knew these names before CMake did.
  set(CMAKE_CUDA_ARCHITECTURES OFF)
  add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-arch=${FERRY_ARCHITECTURES}>)
endif()

enable_language(CXX)
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "Ferry needs CUDA 12 or later, and ${CMAKE_CUDA_COMPILER} is "
          "${CMAKE_CUDA_COMPILER_VERSION}. Name another in CUDACXX, or pass -DFERRY_CUDA=OFF.")
endif()
find_package(CUDAToolkit REQUIRED)
set(FERRY_WITH_CUDA ON)
