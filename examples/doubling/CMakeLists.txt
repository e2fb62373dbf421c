ferry_add_example(doubling SOURCES doubling.c)
