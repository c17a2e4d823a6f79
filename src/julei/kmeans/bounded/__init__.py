"""k-means whose clusters have bounded sizes (Bradley, Bennett and Demiriz, 2000)."""
