ferry_add_bench(compute SOURCES compute.cu lengths.c)
