"""Benchmarks of lanesort beside other libraries. `./dev bench` runs them."""
