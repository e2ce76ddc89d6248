"""Move-making solvers: one layered cut, one descent loop, and a rule for slots and tables.

rules.py holds the tables, state.py what lasts between moves, layers.py and build.py the graph, flow.py the
maximum flow, move.py one move from start to end (fresh.py the same on PyMaxflow), descent.py the loop, and
solvers.py the five solvers.
"""
