"""The problems that sweeps and tests run on."""

from rangelab.instances.hard import sparse, trap
from rangelab.instances.instance import Instance
from rangelab.instances.synthetic import random_field, random_graph

__all__ = ["Instance", "random_field", "random_graph", "sparse", "trap"]
