lanesort_part(core layout.cpp log.cpp overlap.cpp shortage.cpp view.cpp)
