lanesort_part(choose choose.cpp)
