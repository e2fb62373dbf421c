ferry_add_test(guest LABEL core SOURCES guest.c BACKENDS late)
