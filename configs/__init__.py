"""Ready sweeps, run by name: `rangelab sweep quick`."""
