"""The ADK model: N fields with two vacua each, whose total energy must lie in a narrow window.

Equation numbers refer to Krippendorf and Vall Camell, "Towards structures in the flux landscape at
large number of moduli".
"""

from vacuabench.problems.adk.problem import Adk

__all__ = ["Adk"]
