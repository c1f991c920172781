lanesort_part(api array.cpp check_memory.cpp describe.cpp devices.cpp execute.cpp exit.cpp load_tuning.cpp plan.cpp
  runtime.cpp short_way.cpp user_kernel.cpp)
