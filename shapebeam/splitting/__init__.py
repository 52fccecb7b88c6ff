"""Dividing shapes into sides, so that those of one group stay together."""
