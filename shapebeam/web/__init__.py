"""An HTTP API over a collection, and a page that uses it."""
