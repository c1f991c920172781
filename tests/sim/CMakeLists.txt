lanesort_test(sim bindings_test.cpp checks_test.cpp device_test.cpp)
