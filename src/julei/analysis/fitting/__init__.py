"""From a table and the user's options to encoded rows and a fitted estimator."""
