"""The shape classification network: its published form, its tuned form and its views."""
