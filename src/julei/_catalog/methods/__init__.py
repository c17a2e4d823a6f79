"""One file for each method, or for a few close relatives. The catalog finds every `Method` in this folder."""
