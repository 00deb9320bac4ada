"""Finding comparable prostate cases, and training the ranker that finds them."""
