"""The model and the algorithms. Nothing here knows of files, sweeps or reports."""
