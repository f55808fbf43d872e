"""The values that the other layers pass around. Nothing here reads a file or imports pxr."""
