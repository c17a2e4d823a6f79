"""What an estimator needs in order to declare, export and restore its fitted state. `storage` writes the file."""
