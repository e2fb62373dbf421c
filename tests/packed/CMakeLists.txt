ferry_add_test(packed_refusals LABEL core SOURCES refusals.c)
