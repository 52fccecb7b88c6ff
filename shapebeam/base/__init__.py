"""What every layer needs, and that knows nothing of shapes: errors, storage, text and limits."""
