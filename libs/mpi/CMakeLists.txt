option(FERRY_MPI "Build ferry::mpi if MPI is found" ON)
if(NOT FERRY_MPI)
  return()
endif()
find_package(MPI 3 COMPONENTS C)
if(NOT MPI_C_FOUND)
  message(STATUS "No MPI: ferry::mpi is left out")
  return()
endif()

ferry_add_library(mpi DESCRIPTION "Ferry across the ranks of an MPI communicator"
                  SOURCES agree.c broadcast.c chunks.c distribute.c mover.c team.c
                  PUBLIC_LIBRARIES MPI::MPI_C PACKAGES "MPI COMPONENTS C")

# ferry_mpi_environment(<variable>) gives the settings under which tests and benchmarks run: on this
# machine alone, over shared memory, however few cores it has and even as root. Ferry divides the
# cores itself, so no rank is bound to one.
function(ferry_mpi_environment variable)
  set(${variable}
      OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
      OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
      PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
      PRTE_MCA_hwloc_default_binding_policy=none
      OMPI_MCA_plm=isolated OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_oob_tcp_if_include=lo
      OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1
      PARENT_SCOPE)
endfunction()

# ferry_mpi_command(<variable> <ranks>) gives the start of a command that runs a program so.
function(ferry_mpi_command variable ranks)
  ferry_mpi_environment(environment)
  set(${variable} env ${environment} ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
      PARENT_SCOPE)
endfunction()
target_include_directories(ferry_mpi_objects PUBLIC ${PROJECT_SOURCE_DIR}/libs)
