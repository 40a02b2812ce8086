"""The sparse count table, and the kernels that score texts from it."""
