add_library(ferry_test_fixtures STATIC fixtures.c)
target_include_directories(ferry_test_fixtures PUBLIC .)
target_link_libraries(ferry_test_fixtures PUBLIC ferry_test_support)

ferry_add_test(round_trip LABEL core SOURCES round_trip.c)
foreach(name bind contexts counts memcpy promises refusals short_rows streams)
  ferry_add_test(core_${name} LABEL core SOURCES ${name}.c LIBRARIES ferry_test_fixtures)
endforeach()
ferry_add_test(core_no_fallback LABEL core SOURCES no_fallback.c BACKENDS cpu cuda
               LIBRARIES ferry_test_fixtures)
ferry_add_test(core_kernels LABEL core SOURCES kernels.cu BACKENDS cuda
               LIBRARIES ferry_test_fixtures)
