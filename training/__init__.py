"""Training of the general model that ships in the package."""
