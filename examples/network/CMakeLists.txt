ferry_add_example(network SOURCES network.c)
