ferry_add_test(round_trip LABEL core SOURCES round_trip.c)
