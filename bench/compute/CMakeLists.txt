ferry_add_bench(compute SOURCES compute.cu lengths.c)
ferry_add_bench(launches SOURCES launches.cu lengths.c)
ferry_add_bench(transpose SOURCES transpose.c lengths.c)
