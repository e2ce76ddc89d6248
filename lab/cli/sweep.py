"""`rangelab sweep`: run every solver of a config on every instance."""


def sweep(config: str) -> None:
    """Run every solver of a config on every instance, and check each guarantee."""
    import rangelab

    rangelab.sweep(config)
