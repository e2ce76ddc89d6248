"""One move: choose the variables that could gain, build their graph, cut it, and keep what is better."""

from collections.abc import Callable

from numpy import uint64 as at

from rangelab.solvers.arrays import Ints
from rangelab.solvers.compiled import inlined, kernel
from rangelab.solvers.moves.build import Move, State, build_variable, enlist, save_flow
from rangelab.solvers.moves.flow import FINISHED, STOPPED, gather, push_flow
from rangelab.solvers.moves.layers import FREE, HEAD, IDLE, STOP, TIME, with_constants
from rangelab.solvers.moves.rules import EXPANSION, KEEP, fill_slots, pair_cost, takes_part

MADE, LAST_CHANGE = range(2)
_TIE = 1e-13  # a gain this small, relative to the costs that change, is rounding error
_WORK = 10**6  # nodes to build before reporting back

# (state, moves, order, visited, progress) makes some of `moves[order]`, and returns how many.
Engine = Callable[[State, Ints, Ints, Ints, Ints], int]


@kernel
def carrying_flow(state: State, moves: Ints, order: Ints, visited: Ints, progress: Ints) -> int:
    """Cut with our own flow. `visited` holds the number of each move's last visit."""
    state, work = State(state.rule, state.costs, with_constants(state.net), *state[3:]), 0
    for position, index in enumerate(order):
        if state.net.control[STOP] or work > _WORK:
            return position
        if visited[index] > progress[LAST_CHANGE]:
            continue
        move = begin(state, moves[index, 0], moves[index, 1], progress)
        members, built, wanted = list_seeds(state, move, visited[index]), 0, 0
        while wanted != FINISHED:
            first_round = built == 0
            while built < members and not state.net.control[STOP]:
                members, built = build_variable(state, move, state.members[built], members), built + 1
            if first_round and len(state.net.binary):
                gather(state.net, move.number, state.members[:built])
            wanted = STOPPED if built < members else push_flow(state.net, move.layers, move.number)
            if wanted == STOPPED:
                return position
            if wanted != FINISHED:
                members = enlist(state, move, wanted, members)
        _save_flows(state, move, members)
        conclude(state, move, members, progress)
        visited[index], work = move.number, work + members * move.layers + len(state.labels) // 64
    return len(order)


@inlined
def begin(state: State, low: int, high: int, progress: Ints) -> Move:
    progress[MADE] += 1
    state.net.control[HEAD], state.net.control[TIME] = IDLE, 0
    layers = fill_slots(state.rule, low, high, state.slots)
    return Move(progress[MADE], low, high, 1 if len(state.net.binary) else layers)


@inlined
def list_seeds(state: State, move: Move, since: int) -> int:
    """List the variables that may have excess. Moves that share labels overwrite each other's flow."""
    keeps, members = state.slots[0] == KEEP, 0
    if keeps and (state.rule != EXPANSION or state.net.height > 1):
        since = 0
    for a in range(len(state.labels)):
        moving = keeps or takes_part(state.rule, state.costs, state.net.graph, state.labels, a, move.low, move.high)
        state.members[at(members)] = a
        members += moving & (state.touched[a] >= since)
    for a in state.members[:members]:
        state.listed[at(a)] = move.number
    return members


@inlined
def _save_flows(state: State, move: Move, members: int) -> None:
    graph = state.net.graph
    for a in state.members[:members]:
        for k in range(graph.begins[at(a)], graph.begins[at(a + 1)]):
            end, joined = graph.ends[at(k)], state.net.built[at(graph.neighbours[at(k)])] == move.number
            if (end & 1 == 0) if joined else state.slots[0] == KEEP:
                save_flow(state, move, end >> 1)


@inlined
def conclude(state: State, move: Move, members: int, progress: Ints) -> None:
    """Read the cut, clear the trees, and take the new labels if the true energy falls."""
    costs, net, graph, labels, proposal = (
        state.costs,
        state.net,
        state.net.graph,
        state.labels,
        state.proposal,
    )
    changed = 0
    for a in state.members[:members]:
        slot = 0
        for node in range(a * net.height, a * net.height + move.layers):
            slot, net.nodes[at(node)].parent = slot + (net.nodes[at(node)].parent != FREE), FREE
        if state.slots[slot] != KEEP and state.slots[slot] != labels[at(a)]:
            proposal[at(a)], state.members[changed], changed = state.slots[slot], a, changed + 1
    gain = size = 0.0
    for a in state.members[:changed]:
        old, new = state.own_cost[a], costs.unary[proposal[a], a]
        gain, size = gain + (old - new), size + abs(old - new)
        for k in range(graph.begins[a], graph.begins[a + 1]):
            edge, b = graph.ends[k] >> 1, graph.neighbours[k]
            if proposal[b] == labels[b] or graph.ends[k] & 1:
                first, second = costs.edges[edge, 0], costs.edges[edge, 1]
                old = pair_cost(costs, edge, labels[first], labels[second])
                new = pair_cost(costs, edge, proposal[first], proposal[second])
                gain, size = gain + (old - new), size + abs(old - new)
    for a in state.members[:changed]:
        if not gain > _TIE * size:
            proposal[a] = labels[a]
            continue
        labels[a], state.own_cost[a] = proposal[a], costs.unary[proposal[a], a]
        progress[LAST_CHANGE] = state.touched[a] = move.number
        for k in range(graph.begins[a], graph.begins[a + 1]):
            state.touched[graph.neighbours[k]] = move.number
            if graph.ends[k] & 1 == 0:
                state.potentials[KEEP, graph.ends[k] >> 1] = state.potentials[labels[a], graph.ends[k] >> 1]
