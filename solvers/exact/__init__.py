"""Proved optima and exact min-marginals."""
