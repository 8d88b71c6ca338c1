"""Code that the problems on Calabi-Yau threefolds share: manifolds, and sums of line bundles."""
