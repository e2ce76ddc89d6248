"""The LP relaxation, and the labellings rounded from it."""
