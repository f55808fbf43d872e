"""The only code that imports pxr. It never imports pytest."""
