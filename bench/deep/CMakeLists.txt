ferry_add_bench(deep SOURCES main.c tables.c nodes.c arrays.c)
