"""A picture's own scale: from its bar or ruler, or from its file's resolution."""
