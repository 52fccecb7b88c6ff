"""The Batch, and the functions that take it from files to stored rows. The transforms wrap them."""
