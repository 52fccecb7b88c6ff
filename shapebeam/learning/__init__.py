"""Learning from a collection's labels: classifiers, and the weights of matchers."""
