"""Constants of the problem, and the limits on which its integer arithmetic relies."""

MAX_DIMENSION = 5
MAX_POINTS = 60
"""A set of points is a bit mask in one int64."""
MAX_COORDINATE = 16
"""A determinant of order 6 with entries ±1 is at most 160, and one of order 5 at most 48. So a
point's distance from a facet is at most 160 · 16^5 < 2^28, an entry of a facet's normal at most
48 · 16^4 < 2^22, and their products stay below 2^50."""

DEGENERATE_PENALTY = 10
"""The penalty of a polytope that is not full-dimensional."""
START_BOUND = 2
"""Starting states have entries within ±START_BOUND."""
