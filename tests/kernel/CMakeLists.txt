ferry_add_test(kernel_c LABEL kernel SOURCES launch.c LIBRARIES ferry_test_samples)
if(CMAKE_CXX_COMPILER_LOADED)
  ferry_add_test(kernel_cpp LABEL kernel SOURCES launch.cpp BACKENDS cpu
                 LIBRARIES ferry_test_samples)
endif()
ferry_add_test(kernel_nvcc LABEL kernel SOURCES launch.cu BACKENDS cpu cuda
               LIBRARIES ferry_test_samples)
set_source_files_properties(launch.cu PROPERTIES COMPILE_OPTIONS --extended-lambda)
