lanesort_part(core layout.cpp log.cpp overlap.cpp view.cpp)
