lanesort_part(sim HOT
  access.cpp
  arithmetic.cpp
  control.cpp
  exchange.cpp
  execution.cpp
  races.cpp
)
lanesort_part(sim_device profiles.cpp program.cpp sim.cpp)
