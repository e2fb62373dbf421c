find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
  ferry_add_bench(batches SOURCES main.c device.cu ../transfer/sample.c LIBRARIES OpenMP::OpenMP_C)
endif()
