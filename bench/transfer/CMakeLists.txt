find_package(OpenMP COMPONENTS C)
if(NOT OpenMP_C_FOUND)
  message(STATUS "No OpenMP: the transfer benchmark, whose expert baseline needs it, is left out")
  return()
endif()
if(NOT TARGET ferry_rows_file)
  add_subdirectory(${PROJECT_SOURCE_DIR}/examples/support rows_file)
endif()
ferry_add_bench(transfer SOURCES main.c sample.c race.c baselines.c files.c forms.c layouts.c
                                 conditions.c
                LIBRARIES OpenMP::OpenMP_C ferry_rows_file)
ferry_add_bench(start SOURCES start.c)
ferry_add_bench(overlap SOURCES overlap.cu sample.c LIBRARIES OpenMP::OpenMP_C)
ferry_add_bench(narrowing SOURCES narrowing.c sample.c baselines.c
                LIBRARIES ferry_objects OpenMP::OpenMP_C)
target_link_options(bench_narrowing PRIVATE LINKER:--wrap=route_may_narrow)
