ferry_add_example(search_tree SOURCES search_tree.c)
