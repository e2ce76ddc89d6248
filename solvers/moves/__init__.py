"""Move-making solvers: a rule for slots and tables, one layered cut, one descent loop."""
