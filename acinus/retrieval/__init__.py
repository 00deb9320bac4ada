"""Finding comparable prostate cases: the criteria, their similarity (TMS), and rankers that learn it."""
