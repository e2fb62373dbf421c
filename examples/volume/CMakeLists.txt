ferry_add_example(volume SOURCES volume.c)
