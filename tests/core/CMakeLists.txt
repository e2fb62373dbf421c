add_library(ferry_test_fixtures STATIC fixtures.c)
target_include_directories(ferry_test_fixtures PUBLIC .)
target_link_libraries(ferry_test_fixtures PUBLIC ferry_test_support)

ferry_add_test(round_trip LABEL core SOURCES round_trip.c)
