lanesort_part(drivers drivers.cpp)
