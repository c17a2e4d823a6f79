"""Choose the method and the number of clusters."""
