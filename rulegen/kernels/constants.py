"""The kernels' constants, which are compiled as C literals."""

# A tree is a table with a row for each node. Children come after their parent, side by side.
# A node's rows are rows[START:STOP]. IDLE counts the insignificant splits directly above it.
START, STOP, DEPTH, IDLE, LABEL, ERRORS = range(6)
# Its split, if LEFT is not 0. An ordered attribute sends left the bins from 1 to CUT, and blanks if
# BLANK. Any other sends left members[FIRST:LAST].
LEFT, ATTRIBUTE, CUT, BLANK, FIRST, LAST = range(6, 12)
# Its errors on held-out rows, and the totals of its subtree once pruned. VISITS is the sum of the
# row counts of the subtree's nodes, which measures the cost of growing it.
TEST_ERRORS, LEAVES, SUBTREE_ERRORS, SUBTREE_TEST_ERRORS, VISITS, NODE_COLUMNS = range(12, 18)

# A histogram entry has a slot, its example count, and from WEIGHTS on the weight of each outcome.
SLOT, COUNT, WEIGHTS = range(3)

# A clause has a label, its number of tests, and from TESTS on their ids.
OUTCOME, SIZE, TESTS = range(3)
# A move that is picked from many must win by a margin, in multiples of a condition's cost.
NEW_TEST_MARGIN, ADJUSTMENT_MARGIN = 1.0, 0.5

TIE_TOLERANCE = 1e-9
"""Gains that are closer than this many bits for each example are equal."""
# A split is idle if it gains few more bits than naming its attribute takes, and a small share of
# the node's. Growth stops after a run of those, because noise would be split off row by row.
IDLE_BITS, IDLE_SHARE = 2, 0.08
MAX_ORDERS = 6
"""Categories are sorted on the shares of at most this many outcomes, the heaviest at the node."""

LOG_TABLE_BITS = 13
LOG_TABLE_SIZE = 1 << LOG_TABLE_BITS
BITS_PER_NAT = 1.4426950408889634
PREFETCH_DISTANCE = 24

MAX_INT = (1 << 63) - 1
HASH_MULTIPLIER = 0x1E3779B97F4A7C15
MAX_EXACT_DIGITS = 15
"""A double holds every integer of this many digits."""
