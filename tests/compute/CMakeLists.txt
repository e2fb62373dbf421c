add_library(ferry_test_samples STATIC sample.c)
target_include_directories(ferry_test_samples PUBLIC .)
target_link_libraries(ferry_test_samples PUBLIC ferry_test_support)

foreach(name elementwise reduce edges refusals print total)
  ferry_add_test(ops_${name} LABEL ops SOURCES ${name}.c LIBRARIES ferry_test_samples)
endforeach()
ferry_add_test(ops_order LABEL ops SOURCES order.c BACKENDS late LIBRARIES ferry_test_samples)
ferry_add_test(ops_streams LABEL ops SOURCES streams.cu BACKENDS cuda)
ferry_add_test(ops_graphs LABEL ops SOURCES graphs.c BACKENDS late cuda
               LIBRARIES ferry_test_fixtures)
if(FERRY_WITH_CUDA)
  set_source_files_properties(graphs.c PROPERTIES LANGUAGE CUDA)
endif()
