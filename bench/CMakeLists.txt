# The programs that run.py starts. bench_native has every file of cases/.
enable_language(CXX)
find_package(OpenMP COMPONENTS CXX)
if(NOT OpenMP_CXX_FOUND)
  message(STATUS "Ferry: without the benchmarks, since OpenMP was not found")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS harness/*.cpp)
list(FILTER sources EXCLUDE REGEX /main.cpp$)
add_library(bench_harness STATIC ${sources})
target_include_directories(bench_harness PUBLIC harness)
target_link_libraries(bench_harness PUBLIC ferry::ferry ferry_flags OpenMP::OpenMP_CXX)

file(GLOB cases CONFIGURE_DEPENDS cases/*.cpp cases/*.cu)
if(FERRY_WITH_CUDA)
  target_compile_definitions(bench_harness PUBLIC BENCH_WITH_CUDA)
  target_link_libraries(bench_harness PUBLIC CUDA::cudart_static)
else()
  list(FILTER cases EXCLUDE REGEX \\.cu$)
endif()
ferry_compile_kernels(${cases})
if(NOT TARGET ferry_rows_file)
  add_subdirectory(../examples/support rows_file)
endif()
add_executable(bench_native harness/main.cpp ${cases})
target_link_libraries(bench_native PRIVATE bench_harness ferry_rows_file)
# OpenMP's target passes its flags to C++ files alone, and nvcc would ignore the pragmas in silence.
target_compile_options(bench_native PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${OpenMP_CXX_FLAGS}>)

if(TARGET ferry::fft)
  target_link_libraries(bench_native PRIVATE ferry::fft)
  target_compile_definitions(bench_native PRIVATE ${FERRY_FFT_PARTS})
else()
  set_source_files_properties(cases/fft.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()
if("FERRY_WITH_CUFFT" IN_LIST FERRY_FFT_PARTS)
  target_link_libraries(bench_native PRIVATE CUDA::cufft)
endif()

if(TARGET ferry::mpi)
  add_executable(bench_mpi_rank mpi/scatter.cpp)
  target_link_libraries(bench_mpi_rank PRIVATE bench_harness ferry::mpi)
  # A script starts four ranks, with the mpiexec of the machine that it runs on.
  ferry_mpi_environment(environment)
  list(JOIN environment " " environment)
  cmake_path(GET MPIEXEC_EXECUTABLE PARENT_PATH folder)
  cmake_path(GET MPIEXEC_EXECUTABLE FILENAME mpiexec)
  file(GENERATE OUTPUT bench_mpi CONTENT "#!/bin/sh
export PATH=\"$PATH:${folder}\" ${environment}
exec ${mpiexec} ${MPIEXEC_NUMPROC_FLAG} 4 \"$0_rank\"
" FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endif()

find_package(Python3 3.10 COMPONENTS Interpreter)
if(FERRY_TESTS AND Python3_FOUND)
  add_test(NAME bench_reports COMMAND Python3::Interpreter -B test_reports.py
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  add_test(NAME bench_brief COMMAND Python3::Interpreter -B run.py ${PROJECT_BINARY_DIR} --brief
           --input ${PROJECT_SOURCE_DIR}/examples/transactions/extremes.rows
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(bench_reports bench_brief PROPERTIES LABELS bench TIMEOUT 300)
endif()
