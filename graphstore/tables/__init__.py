"""Files of rows and columns, in any format, read as batches of Arrow arrays."""
