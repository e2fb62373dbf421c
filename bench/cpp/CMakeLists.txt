ferry_add_bench(cpp SOURCES cpp.cu)
