"""Looking through a collection and mending it: exports, sheets and masks that come back, and what to review."""
