"""Draws the figures of docs/algorithms.md from the simulator's traces of the library's kernels.

Each figure's module has `observe`, which reads what happened out of a trace and checks it, and `draw`. A trace is read
by its values and its order, never by source lines or fixed local addresses, so a kernel's layout is free to change.
"""
