ferry_add_example(grown_tree SOURCES grown_tree.c)
