"""The readers of single formats, other than plain delimited text and Parquet."""
