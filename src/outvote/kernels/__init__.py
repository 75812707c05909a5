"""What compiled code is built from: the compiler's settings, vectors, and tiles of rows."""
