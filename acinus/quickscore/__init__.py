"""The Quickscore of a spot: its scales, its features and the models that score them."""
