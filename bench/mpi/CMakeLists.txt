find_package(OpenMP COMPONENTS C)
if(NOT TARGET ferry::mpi OR NOT OpenMP_C_FOUND)
  return()
endif()
ferry_add_bench(mpi_rank SOURCES main.c ../transfer/sample.c LIBRARIES ferry::mpi OpenMP::OpenMP_C)
set_target_properties(bench_mpi_rank PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Beside the other benchmarks goes a script that starts four ranks.
ferry_mpi_command(command 4)
list(JOIN command "' '" words)
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/bench/bin/bench_mpi
     CONTENT "#!/bin/sh\nexec '${words}' '$<TARGET_FILE:bench_mpi_rank>' \"$@\"\n"
     FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
