"""Data sets of turned views, for training other models."""
