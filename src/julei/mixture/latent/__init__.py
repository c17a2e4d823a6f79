"""Latent classes: one mixture over numbers, ordered categories and unordered ones."""
