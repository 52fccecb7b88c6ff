"""Training the networks that cut objects out of pictures. docs/cutting.md has the commands."""
