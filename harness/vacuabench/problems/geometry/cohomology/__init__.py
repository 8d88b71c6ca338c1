"""Exact cohomology of line bundles on a CICY with generic equations.

The Koszul resolution of O_X(k) and the Čech complex of the ambient space form a double complex. The
homological perturbation lemma reduces it to a finite complex on the ambient cohomology groups, with
the differential D = π δ Σ_r (-Hδ)^r. Here δ is the Koszul differential, H the Čech homotopy and π
the projection to cohomology. Ranks are computed modulo a prime.
"""
