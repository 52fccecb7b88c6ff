"""Figures for a paper, drawn with matplotlib. Import them only when something is to be drawn, as that is slow."""
