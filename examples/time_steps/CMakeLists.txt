ferry_add_example(time_steps SOURCES time_steps.cu)
