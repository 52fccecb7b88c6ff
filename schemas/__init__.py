"""What is stored: table schemas, the manifest and settings."""
