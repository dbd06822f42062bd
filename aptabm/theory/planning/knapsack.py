"""One of a few rates of scans for each device, with the least risk that a budget allows."""

import numpy as np

from aptabm.arrays import Floats, Ints

_DOUBTFUL, _STATES = 60, 2000  # devices whose choices are combined, and combinations kept


def priced_choices(
    risks: Floats, rates: Floats, budget: float, span: float = 100, bisections: int = 60
) -> tuple[Ints, float]:
    """Each device's best column at the lowest price of scans that keeps within the budget.

    The tables are devices × options. Rates ascend along each row, and the first column is within
    the budget. The price, which is also returned, is sought over a `span` of its logarithm.
    """
    rows = np.arange(len(risks))
    lean, rich = np.zeros(len(rows), int), risks.argmin(axis=1)
    if rates[rows, rich].sum() <= budget:
        return rich, 0.0
    high = np.log(2 * risks.max() / np.diff(rates).min() + 1e-300)
    low = high - span
    for _ in range(bisections):
        middle = (low + high) / 2
        choice = np.argmin(risks + np.exp(middle) * rates, axis=1)
        if rates[rows, choice].sum() <= budget:
            high, lean = middle, choice
        else:
            low, rich = middle, choice
    # Equal devices change option at one price, so as many of them move as the budget allows.
    extra = np.cumsum(rates[rows, rich] - rates[rows, lean])
    return np.where(extra <= budget - rates[rows, lean].sum(), rich, lean), float(np.exp(high))


def best_choices(risks: Floats, rates: Floats, budget: float) -> tuple[Ints, float]:
    """The best column for each device, and a total risk that no choice goes below.

    `priced_choices` settles most devices, and dynamic programming those nearest a tie.
    """
    rows, budget = np.arange(len(risks)), budget * (1 + 1e-12)
    choice, price = priced_choices(risks, rates, budget)
    if not price:
        return choice, float(risks[rows, choice].sum())
    costs = risks + price * rates
    lower = costs.min(axis=1).sum() - price * budget
    # Any choice has a risk of at least `lower` plus its devices' regrets.
    regrets = costs - costs.min(axis=1, keepdims=True)
    doubts = np.sort(regrets, axis=1)[:, 1]
    order = np.argsort(doubts, kind="stable")
    doubtful, untried = order[:_DOUBTFUL], doubts[order[_DOUBTFUL:]].min(initial=np.inf)

    table = np.stack([rates, risks, regrets], axis=2)
    states, picks = table[rows, choice].sum(axis=0, keepdims=True), np.zeros((1, 0), int)
    states[0, 2] -= regrets[doubtful, choice[doubtful]].sum()
    for row in doubtful:
        changes = table[row] - table[row, choice[row]] * [1, 1, 0]
        states = (states[:, None] + changes).reshape(-1, 3)
        kept = np.lexsort((states[:, 1], states[:, 0]))
        kept = kept[np.diff(np.minimum.accumulate(states[kept, 1]), prepend=np.inf) < 0]
        ranked = kept[np.argsort(states[kept, 2], kind="stable")]
        untried = states[ranked[_STATES:], 2].min(initial=untried)
        kept = np.union1d(ranked[:_STATES], kept[:1])  # the cheapest is within the budget
        earlier, option = np.divmod(kept, rates.shape[1])
        states, picks = states[kept], np.column_stack([picks[earlier], option])
    best = np.argmin(np.where(states[:, 0] <= budget, states[:, 1], np.inf))
    choice[doubtful] = picks[best]
    return choice, float(max(min(states[best, 1], lower + untried), 0))
