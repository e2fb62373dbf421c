ferry_add_example(quickstart SOURCES quickstart.cu)
