"""What people read: messages, source lines, the closing summary and the pictures."""
