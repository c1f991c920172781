lanesort_part(choose choose.cpp grid.cpp scan.cpp)
