lanesort_part(choose choose.cpp scan.cpp)
