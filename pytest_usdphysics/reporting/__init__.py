"""What people read: source lines, the closing summary, pictures and the known-failures file."""
