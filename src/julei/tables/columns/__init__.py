"""The one typing of columns: cells become numbers or categories."""
