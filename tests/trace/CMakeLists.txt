ferry_add_test(trace LABEL core SOURCES trace.cu BACKENDS cuda LIBRARIES ${CMAKE_DL_LIBS})
if(FERRY_WITH_CUDA)
  add_library(test_profiler MODULE profiler.c)
  target_link_libraries(test_profiler PRIVATE ferry_flags CUDA::toolkit)
  set_tests_properties(trace.cuda PROPERTIES
                       ENVIRONMENT NVTX_INJECTION64_PATH=$<TARGET_FILE:test_profiler>)
endif()
