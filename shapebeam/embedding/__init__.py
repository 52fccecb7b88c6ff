"""The model that turns a shape into the vector that is indexed."""
