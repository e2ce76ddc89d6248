"""Maximum flow, after Boykov and Kolmogorov, with trees that grow from the source alone.

So the search touches only what the remaining excess can reach, and the rest of the graph need not exist.
At the end the trees are the smallest source side of a minimum cut.
"""

from numpy import inf
from numpy import uint64 as at  # an unsigned index spares numba the test for negative ones

from rangelab.solvers.arrays import Ints
from rangelab.solvers.compiled import inlined
from rangelab.solvers.moves.layers import FREE, HEAD, IDLE, ORPHAN, ROOT, STOP, TAIL, TIME, Layers, fan, fans

FINISHED, STOPPED = -1, -2
_UNREACHED = 2**30


@inlined
def push_flow(net: Layers, layers: int, move: int) -> int:
    """Go on until FINISHED or STOPPED, or return a variable that must be built first."""
    nodes, control = net.nodes, net.control
    while control[HEAD] != IDLE:
        node = control[HEAD]
        own = nodes[at(node)]
        while own.parent != FREE and own.excess < 0:
            if control[STOP]:
                return STOPPED
            _adopt(net, layers, _augment(net, node))
        if own.parent != FREE:
            for k in fans(net, layers, own.variable):
                head, arc, step, count = fan(net, layers, node, own.variable, k)
                for j in range(count):
                    if net.capacity[at(arc + j * step)] > 0:
                        other = nodes[at(head + j)]
                        if other.parent == FREE:
                            if net.built[at(other.variable)] != move:
                                return other.variable
                            activate(net, head + j)
                        elif other.time > own.time or other.depth <= own.depth + 1:
                            continue
                        other.parent, other.arc = node, arc + j * step
                        other.time, other.depth = own.time, own.depth + 1
        control[HEAD] = IDLE if own.next == node else own.next
        own.next = IDLE
    return FINISHED


@inlined
def gather(net: Layers, move: int, members: Ints) -> None:
    """Before a binary cut, cancel excess against neighbouring deficits and pass the rest on to later nodes.

    Far fewer roots remain, and each root that runs dry costs a search. With more layers it does not pay.
    """
    nodes, capacity = net.nodes, net.capacity
    for a in members:
        own = nodes[at(a)]
        for passing_on in (False, True):
            for k in fans(net, 1, a) if 0 < abs(own.excess) < inf else range(0):
                b, arc, _, _ = fan(net, 1, a, a, k)
                if net.built[at(b)] == move:
                    sign = 1.0 if own.excess > 0 else -1.0
                    welcome = (inf if b > a else 0.0) if passing_on else max(-sign * nodes[at(b)].excess, 0.0)
                    amount = sign * min(abs(own.excess), capacity[at(arc ^ (sign < 0))], welcome)
                    own.excess -= amount
                    nodes[at(b)].excess += amount
                    capacity[at(arc)] -= amount
                    capacity[at(arc ^ 1)] += amount
    for a in members:
        nodes[at(a)].parent = ROOT if nodes[at(a)].excess > 0 else FREE
        if nodes[at(a)].excess > 0:
            activate(net, a)


@inlined
def activate(net: Layers, node: int) -> None:
    if net.nodes[at(node)].next == IDLE:
        if net.control[HEAD] == IDLE:
            net.control[HEAD] = node
        else:
            net.nodes[at(net.control[TAIL])].next = node
        net.control[TAIL] = net.nodes[at(node)].next = node


@inlined
def _augment(net: Layers, sink: int) -> int:
    """Send all that the tree's path to `sink` can carry. Returns the number of orphans."""
    nodes, capacity = net.nodes, net.capacity
    amount, node = -nodes[at(sink)].excess, sink
    while nodes[at(node)].parent != ROOT:
        amount, node = min(amount, capacity[at(nodes[at(node)].arc)]), nodes[at(node)].parent
    amount = min(amount, nodes[at(node)].excess)
    nodes[at(sink)].excess += amount
    orphans, node = 0, sink
    while node != ROOT:
        own = nodes[at(node)]
        parent = own.parent
        if parent == ROOT:
            own.excess = left = own.excess - amount
        else:
            capacity[at(own.arc ^ 1)] += amount
            capacity[at(own.arc)] = left = capacity[at(own.arc)] - amount
        if left == 0:
            orphans += 1
            own.parent, net.orphans[-orphans] = ORPHAN, node
        node = parent
    return orphans


@inlined
def _adopt(net: Layers, layers: int, orphans: int) -> None:
    """Give each orphan the parent nearest to a root, or else free it and orphan its children.

    They queue in a ring, those nearest the root first.
    """
    nodes, size = net.nodes, len(net.orphans)
    net.control[TIME] += orphans > 0
    time = net.control[TIME]
    first, end = size - orphans if orphans else 0, 0
    while first != end:
        node = net.orphans[at(first)]
        first = first + 1 if first + 1 < size else 0
        own, nearest, parent, way = nodes[at(node)], _UNREACHED, FREE, 0
        for k in fans(net, layers, own.variable):
            head, arc, step, count = fan(net, layers, node, own.variable, k)
            for j in range(count):
                if nodes[at(head + j)].parent != FREE and net.capacity[at((arc + j * step) ^ 1)] > 0:
                    depth = _depth(net, head + j, time)
                    if depth < nearest:
                        nearest, parent, way = depth, head + j, (arc + j * step) ^ 1
        own.parent, own.arc = parent, way
        if parent != FREE:
            own.time, own.depth = time, nearest + 1
            continue
        for k in fans(net, layers, own.variable):
            head, arc, step, count = fan(net, layers, node, own.variable, k)
            for j in range(count):
                other = nodes[at(head + j)]
                if other.parent != FREE:
                    if net.capacity[at((arc + j * step) ^ 1)] > 0:
                        activate(net, head + j)
                    if other.parent == node:
                        other.parent, net.orphans[at(end)] = ORPHAN, head + j
                        end = end + 1 if end + 1 < size else 0


@inlined
def _depth(net: Layers, start: int, time: int) -> int:
    """The distance to a root, which is noted all along the way; _UNREACHED below an orphan."""
    nodes, depth, node = net.nodes, 0, start
    while True:
        own = nodes[at(node)]
        if own.parent == ORPHAN:
            return _UNREACHED
        if own.time == time or own.parent == ROOT:
            own.time, depth = time, depth + own.depth
            break
        depth, node = depth + 1, own.parent
    node, below = start, depth
    while nodes[at(node)].time != time:
        nodes[at(node)].time, nodes[at(node)].depth = time, below
        node, below = nodes[at(node)].parent, below - 1
    return depth
