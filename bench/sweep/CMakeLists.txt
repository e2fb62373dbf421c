include(CheckLanguage)
check_language(CXX)
find_package(OpenMP COMPONENTS C)
if(NOT CMAKE_CXX_COMPILER OR NOT OpenMP_C_FOUND)
  return()
endif()
enable_language(CXX)
ferry_add_bench(sweep SOURCES main.c scene.c rivals.c transfers.c operations.c vectors.cpp
                              ../transfer/sample.c ../transfer/baselines.c
                LIBRARIES OpenMP::OpenMP_C)
