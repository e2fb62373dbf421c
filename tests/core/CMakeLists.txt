add_library(ferry_test_fixtures STATIC fixtures.c)
target_include_directories(ferry_test_fixtures PUBLIC .)
target_link_libraries(ferry_test_fixtures PUBLIC ferry_test_support)

ferry_add_test(round_trip LABEL core SOURCES round_trip.c)
foreach(name async bind contexts counts kept memcpy options pending promises reach refusals routes
             short_rows stack streams)
  ferry_add_test(core_${name} LABEL core SOURCES ${name}.c LIBRARIES ferry_test_fixtures)
endforeach()
ferry_add_test(core_no_fallback LABEL core SOURCES no_fallback.c BACKENDS cpu cuda
               LIBRARIES ferry_test_fixtures)
ferry_add_test(core_kernels LABEL core SOURCES kernels.cu BACKENDS cuda
               LIBRARIES ferry_test_fixtures)

ferry_add_test(core_driver LABEL core SOURCES driver.cu BACKENDS cuda LIBRARIES ferry_test_fixtures)

find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND AND NOT FERRY_SANITIZE)
  ferry_add_test(core_cores LABEL core SOURCES cores.c BACKENDS cpu LIBRARIES OpenMP::OpenMP_C)
  set_tests_properties(core_cores.cpu PROPERTIES ENVIRONMENT "OMP_PROC_BIND=true;OMP_PLACES=threads")
endif()
