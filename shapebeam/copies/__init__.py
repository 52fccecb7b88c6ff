"""Finding the copies of a picture, and the best file among them."""
