"""A model's folder, its networks, and the embeddings and classes that they give."""
