"""One move: choose the variables that could gain, build their graph, cut it, and keep what is better."""

import numpy as np
from numpy import uint64 as at

from rangelab.solvers.model.kernels import unary_cost
from rangelab.solvers.moves.chains import build_variable
from rangelab.solvers.moves.edges import save_flow
from rangelab.solvers.moves.flow import FINISHED, STOPPED, begin_search, plant, push_flow, sweep
from rangelab.solvers.moves.layers import Layers, as_int, follow, is_built, links_of, with_constants
from rangelab.solvers.moves.outcome import conclude
from rangelab.solvers.moves.rules import ALL, Move, label_moves
from rangelab.solvers.moves.state import BLOCK, State, takes_part
from rangelab.solvers.support.arrays import Ints
from rangelab.solvers.support.compiled import inlined, kernel

_REPORT_AFTER = 3 * 10**6  # nodes built


@kernel
def carrying_flow(state: State, order: Ints) -> tuple[int, int]:
    """Make the first few of `state.moves[order]`, but for those that have failed on the present labels.

    Returns how many are dealt with, and how many members the last one had. Its arcs are left in the graph.
    """
    state = State(with_constants(state.net), *state[1:])
    progress = state.progress[0]
    report_at = progress.built + _REPORT_AFTER
    members = 0
    for position, index in enumerate(order):
        if state.net.search[0].stop or progress.built > report_at:
            return position, members
        if state.history.visited[index] > progress.last_change:
            continue
        move, since = begin(state, index)
        members = _cut(state, move, since)
        if members == STOPPED:
            return position, 0
        if progress.saves:
            _save_flows(state, move, members)
        conclude(state, move, members)
        progress.built += members * move.layers
        report_at -= len(state.labels) // BLOCK  # the search for seeds
    return len(order), members


@inlined
def begin(state: State, index: int) -> tuple[Move, int]:
    """The next move, and when it was last made, or 0."""
    progress = state.progress[0]
    progress.made += 1
    since = state.history.visited[index]
    state.history.visited[index] = progress.made
    low, high, among = state.moves[index]
    keeps = int(state.rule.keeps)
    layers = 1 if len(state.net.binary) else high - low + keeps
    return Move(progress.made, low, high, among, keeps, layers), since


@inlined
def list_seeds(state: State, move: Move, since: int) -> int:
    """Make members of the variables that move and were touched at or after `since`. Returns their number."""
    blocks = state.history.blocks[0 if move.among == ALL else move.among]
    members = state.work.members
    candidates = 0
    for block in range(len(blocks)):
        if blocks[block] >= since:
            for a in range(block * BLOCK, min((block + 1) * BLOCK, len(state.labels))):
                members[at(candidates)] = a
                moves = label_moves(move, as_int(state.labels[at(a)]))
                candidates += moves & (state.history.touched[at(a)] >= since)
    if move.keeps and not state.sparse:
        return candidates
    count = 0
    for position in range(candidates):
        a = as_int(members[position])
        if takes_part(state, move, a) and _allows_any(state, move, a):
            state.work.listed[a] = move.number
            members[count] = a
            count += 1
    return count


@inlined
def _allows_any(state: State, move: Move, a: int) -> bool:
    """Whether a variable may take some label of the interval. If not, it can have no excess."""
    label = move.low
    while label <= move.high and unary_cost(state.unaries, a, label) == np.inf:
        label += 1
    return label <= move.high


@inlined
def _cut(state: State, move: Move, since: int) -> int:
    """Build the seeds, and other variables as flow reaches them. Returns the number of members, or STOPPED."""
    net = state.net
    listing = state.work.members
    sweeps = _prepare_flow(state, move, since)
    members = list_seeds(state, move, since if state.progress[0].lasts else 0)
    built = 0
    begin_search(net)
    while True:
        first_new = built
        while built < members:
            if net.search[0].stop:
                return STOPPED
            members = build_variable(state, move, as_int(listing[at(built)]), members)
            built += 1
        for turn in range(sweeps):
            sweep(net, move.layers, listing[:built], -1 if turn % 2 else 1)
        sweeps = 0
        for position in range(first_new, built):
            plant(net, move.layers, as_int(listing[at(position)]))
        wanted = _push_flow(net, move.layers)
        if wanted == FINISHED:
            return members
        if wanted == STOPPED:
            return STOPPED
        listing[at(members)] = wanted
        members += 1


@inlined
def _push_flow(net: Layers, layers: int) -> int:
    """A linear cost gets a copy of the search, in which the compiler knows that a group is one arc."""
    if net.width == 1:
        return push_flow(Layers(net.binary, net.height, as_int(1), *net[3:]), layers)
    return push_flow(net, layers)


@inlined
def _prepare_flow(state: State, move: Move, since: int) -> int:
    """Give a label that is new the flow of the label that came before it. Returns how many sweeps will pay.

    The poorer the flow, the more of them do. The numbers are those that left the search the fewest steps.
    """
    flow = state.flow
    new = not flow.known[move.high]
    flow.known[move.high] = True
    before = move.high - 1 if move.among == ALL else move.high + 1
    if new and 0 <= before < len(flow.known):
        for edge in range(len(flow.kept)):
            flow.potentials[at(move.high), edge] = flow.potentials[at(before), edge]
    if len(state.net.binary):
        return 4 if new else 2 if since == 0 else 1
    return 4 if new and (state.net.width > 1 or not move.keeps) else 0


@inlined
def _save_flows(state: State, move: Move, members: int) -> None:
    """Store the potentials of each edge between two members. No other edge has carried flow."""
    for position in range(members):
        a = as_int(state.work.members[position])
        for link in links_of(state.net, a):
            b, end = follow(state.net, link)
            if end & 1 == 0 and is_built(state.net, b):
                save_flow(state, move, end >> 1, as_int(state.labels[at(a)]))
